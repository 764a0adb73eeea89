/* Go's table in each layout, written as its linker would, and damaged. */
#include "unit.h"

#include <elf.h>
#include <sys/mman.h>

#include "symbols/binaries.h"
#include "symbols/go_lines.h"
#include "symbols/go_rules.h"
#include "symbols/go_table.h"
#include "symbols/held.h"
#include "symbols/symtab.h"

/* Addresses are file offsets. */
enum {
	TEXT = 0x100,
	LEAF = TEXT + 0x20,
	TEXT_END = TEXT + 0x40,
	TABLE = 0x200,
	NAMES = TABLE + 0x60,
	UNITS = TABLE + 0x90,
	FILES = TABLE + 0xa0,
	COLUMNS = TABLE + 0xc0,
	INDEX = TABLE + 0x100,
	RECORDS = TABLE + 0x140,
	TREE = TABLE + 0x240,
	DATA = 0x480,
	MODULE = DATA + 0x20,
	END = 0x600,
};

struct go_image {
	enum go_layout layout;
	size_t at;
	u8 bytes[END];
};

static void put(struct go_image *image, u64 number, size_t size)
{
	memcpy(image->bytes + image->at, &number, size);
	image->at += size;
}

#define PUT_AT(image, where, text) memcpy((image)->bytes + (where), text, sizeof(text))

static void put_headers(struct go_image *image)
{
	const Elf64_Ehdr header = { .e_ident = ELFMAG "\2\1\1",
				    .e_type = ET_EXEC,
				    .e_machine = EM_X86_64,
				    .e_version = EV_CURRENT,
				    .e_phoff = sizeof(header),
				    .e_phentsize = sizeof(Elf64_Phdr),
				    .e_phnum = 2 };
	const Elf64_Phdr segments[] = {
		{ PT_LOAD, PF_R | PF_X, 0, 0, 0, DATA, DATA, 8 },
		{ PT_LOAD, PF_R | PF_W, DATA, DATA, DATA, END - DATA, END - DATA, 8 },
	};

	memcpy(image->bytes, &header, sizeof(header));
	memcpy(image->bytes + sizeof(header), segments, sizeof(segments));
	PUT_AT(image, DATA, "\xff Go buildinf:");
}

/* The oldest layout counts all from the start of the table. */
static u32 offset_in(const struct go_image *image, u32 part, u32 offset)
{
	return image->layout == GO_1_2 ? part - TABLE + offset : offset;
}

static void put_function(struct go_image *image, u64 start, u32 name, u32 frame_sizes)
{
	bool is_relative = image->layout >= GO_1_18;

	put(image, start - (is_relative ? TEXT : 0), is_relative ? 4 : 8);
	put(image, offset_in(image, NAMES, name), 4);
	put(image, 0, 8);
	put(image, offset_in(image, COLUMNS, frame_sizes), 4);
	put(image, offset_in(image, COLUMNS, 16), 4);
	put(image, offset_in(image, COLUMNS, 24), 4);
	put(image, 3, 4);
	image->at += image->layout == GO_1_2 ? 0 : image->layout == GO_1_20 ? 8 : 4;
	put(image, 4 << 24, 4);
	put(image, 0, 8);
	put(image, offset_in(image, COLUMNS, 32), 4);
	image->at += is_relative ? 3 * 4UL : -image->at % 8 + 3 * 8UL;
	put(image, is_relative ? 8 : TREE, is_relative ? 4 : 8);
}

static void put_index(struct go_image *image)
{
	size_t size = image->layout >= GO_1_18 ? 4 : 8;
	u64 text = image->layout >= GO_1_18 ? TEXT : 0;

	image->at = image->layout == GO_1_2 ? TABLE + 16 : INDEX;
	put(image, TEXT - text, size);
	put(image, offset_in(image, INDEX, RECORDS - INDEX), size);
	put(image, LEAF - text, size);
	put(image, offset_in(image, INDEX, RECORDS + 0x80 - INDEX), size);
	put(image, TEXT_END - text, size);
	put(image, UNITS - TABLE, 4);
	image->at = RECORDS;
	put_function(image, TEXT, 0, 1);
	image->at = RECORDS + 0x80;
	put_function(image, LEAF, 11, 8);
}

/* Both functions have 24 bytes. Those from 8 on are of main.inner, which is called in line 7. */
static struct go_image image_of(enum go_layout layout)
{
	static const u32 magics[] = { 0xfffffffb, 0xfffffffa, 0xfffffff0, 0xfffffff1 };
	static const u32 parts[] = { NAMES, UNITS, FILES, COLUMNS, INDEX };
	struct go_image image = { .layout = layout, .at = TABLE };

	put_headers(&image);
	put(&image, magics[layout] | 0x0801ULL << 48, 8);
	put(&image, 2, 8);
	/* As from Go 1.26 on, the header does not say where the code is. */
	image.at += layout >= GO_1_18 ? 16 : 8;
	array_for_each(part, parts)
		put(&image, *part - TABLE, 8);
	put_index(&image);
	PUT_AT(&image, TEXT, "\x55");
	PUT_AT(&image, NAMES, "main.outer\0main.leaf\0main.inner");
	PUT_AT(&image, FILES, "a.go\0/src/b.go");
	PUT_AT(&image, COLUMNS + 1, "\x02\x01\x10\x17");
	PUT_AT(&image, COLUMNS + 8, "\x02\x18");
	PUT_AT(&image, COLUMNS + 16, "\x04\x18");
	PUT_AT(&image, COLUMNS + 24, "\x10\x08\xd0\x0f\x10");
	PUT_AT(&image, COLUMNS + 32, "\x00\x08\x02\x10");
	image.at = UNITS;
	put(&image, layout == GO_1_2 ? 2 : 0, 4);
	put(&image, offset_in(&image, FILES, 5), 4);
	image.at = TREE + (layout == GO_1_20 ? 4 : 12);
	put(&image, 21 | 3ULL << 32, 8);
	image.at = MODULE;
	put(&image, TABLE, 8);
	put(&image, NAMES, 8);
	image.at = MODULE + 22 * 8;
	put(&image, TEXT, 8);
	image.at = MODULE + (layout == GO_1_20 ? 40 : 38) * 8;
	put(&image, TREE - 8, 8);
	return image;
}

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
