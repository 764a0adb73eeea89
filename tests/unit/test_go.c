/* Go's table in each layout, sound and damaged. */
#include "unit.h"

#include <sys/mman.h>

#include "go_image.h"
#include "symbols/binaries.h"
#include "symbols/go_lines.h"
#include "symbols/go_rules.h"
#include "symbols/go_table.h"
#include "symbols/held.h"
#include "symbols/symtab.h"

static struct binary *open_image(struct binaries *binaries, const struct go_image *image)
{
	int fd = memfd_create("go", 0);
	struct binary *binary;

	binaries__init(binaries, 16);
	binary = binaries__add(binaries, &(struct inode_entry){}, "/go");
	assert_int_equal(write(fd, image->bytes, sizeof(image->bytes)), sizeof(image->bytes));
	held__adopt(binary, fd);
	return binary;
}

static void expect_function(struct binary *binary, u64 address, u64 start, const char *name)
{
	const struct symbol *symbol = symtab__function(binary, address);
	AUTO_FREE char *its_name = symbol ? symtab__name(binary, symbol) : NULL;

	assert_string_equal(its_name ?: "", name);
	assert_true(symbol && symbol->start == start && symbol->size == 24);
}

TEST(every_layout_gives_functions_lines_and_rules)
{
	for (enum go_layout layout = GO_1_2; layout <= GO_1_20; layout++) {
		CLEANUP(profile__free) struct profile *profile = profile__new();
		CLEANUP(binaries__free) struct binaries binaries;
		struct go_image image = image_of(layout);
		struct binary *binary = open_image(&binaries, &image);
		struct location location = { .address = LEAF + 8 };
		const struct inlined_key *call;
		struct unwind_rule rule;

		expect_function(binary, TEXT + 23, TEXT, "main.outer");
		binary__drop_tables(binary);
		expect_function(binary, LEAF, LEAF, "main.leaf");
		assert_null(symtab__function(binary, TEXT + 24));
		assert_true(go_rules__find(binary, TEXT + 1, &rule));
		assert_true(rule.frame_offset == 16 && rule.saved_at[KEPT_BP] == -16);
		assert_true(go_rules__find(binary, LEAF + 1, &rule));
		assert_true(rule.frame_offset == 8 && rule.saved_at[KEPT_BP] == SAVED_IN_PLACE);
		assert_true(go_lines__fill(binary, profile, &location));
		assert_string_equal(location.source_file, "/src/b.go");
		assert_int_equal(location.source_line, 1007);
		call = profile__inlined(profile, location.inlined);
		assert_true(layout == GO_1_2 ? !call
					     : call && strcmp(call->function, "main.inner") == 0 &&
						       call->call_line == 7 && !call->outer);
	}
}

TEST(a_lost_tree_leaves_a_call_without_a_name)
{
	CLEANUP(profile__free) struct profile *profile = profile__new();
	CLEANUP(binaries__free) struct binaries binaries;
	struct location location = { .address = LEAF + 8 };
	struct go_image image = image_of(GO_1_20);

	image.bytes[TREE + 4]++;
	assert_true(go_lines__fill(open_image(&binaries, &image), profile, &location));
	assert_int_equal(location.inlined, 1);
	assert_null(profile__inlined(profile, 1)->function);
}

/* Returns how many of the two functions have a name. */
static int explore(const struct go_image *image, struct profile *profile)
{
	CLEANUP(binaries__free) struct binaries binaries;
	struct binary *binary = open_image(&binaries, image);
	int named = 0;

	for (u64 address = TEXT + 9; address < TEXT_END; address += LEAF - TEXT) {
		const struct symbol *symbol = symtab__function(binary, address);
		AUTO_FREE char *name = symbol ? symtab__name(binary, symbol) : NULL;

		assert_true(!symbol || address - symbol->start < symbol->size);
		named += name != NULL;
		go_lines__fill(binary, profile, &(struct location){ .address = address });
		go_rules__find(binary, address, &(struct unwind_rule){});
	}
	return named;
}

TEST(damage_to_a_function_spares_the_other)
{
	CLEANUP(profile__free) struct profile *profile = profile__new();

	for (enum go_layout layout = GO_1_2; layout <= GO_1_20; layout++) {
		for (size_t at = TABLE; at < END; at++) {
			struct go_image image = image_of(layout);

			image.bytes[at] ^= at % 2 ? 0xff : 0x81;
			assert_in_range(explore(&image, profile), at >= RECORDS && at < DATA, 2);
		}
	}
}
