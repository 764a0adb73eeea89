/* Appending to a daemon's store, and which side rows its windows share. */
#include "made_up_data.h"
#include "scratch_archive.h"

#include "profile/merge.h"

TEST(appending_equals_merging_across_restarts)
{
	for (u64 seed = 1; seed <= 3; seed++) {
		IN_NEW_DIRECTORY;
		struct host host = made_up_host(seed, 300, 40);
		AUTO_PROFILE *merged = profile__new();
		AUTO_ARCHIVE *archive = NULL;

		for (int i = 0; i < 6; i++) {
			AUTO_PROFILE *window = next_window(&host);

			archive = archive ?: must_open();
			append(archive, window);
			assert_int_equal(archive__stats(archive).last_window, i + 1);
			profile__merge(merged, window);
			host.build += !random_below(&host.seed, 4);
			if (i == 5 || !random_below(&host.seed, 3))
				assert_int_equal(stored_digest(&archive, BY_EVERYTHING),
						 digest(merged, BY_EVERYTHING));
		}
		assert_answer("SELECT count(*) FROM images WHERE pid = 100", "1");
		assert_string_equal(listing(), "a");
	}
}

TEST(every_kind_of_side_row_is_written_once_and_goes_with_its_last_window)
{
	const char *const counts =
		"SELECT (SELECT count(*) FROM images), (SELECT count(*) FROM contexts),"
		" (SELECT count(*) FROM objects), (SELECT count(*) FROM locations),"
		" (SELECT count(*) FROM frames), (SELECT count(*) FROM inlined_calls),"
		" (SELECT count(*) FROM code_lines), (SELECT count(*) FROM labels),"
		" (SELECT count(*) FROM types) > 0, (SELECT count(*) FROM members) > 0,"
		" (SELECT count(*) FROM mappings) > 0";
	IN_NEW_DIRECTORY;
	AUTO_PROFILE *window = made_up_profile(1);
	AUTO_ARCHIVE *archive = must_open();
	AUTO_FREE char *once = NULL;

	add_data_tables(window, "next");
	append(archive, window);
	once = alloc__string(ask("SELECT count(*) FROM uses; SELECT count(*) FROM members;"
				 "SELECT count(*) FROM mappings"));
	append(archive, window);
	assert_answer("SELECT count(*) FROM uses; SELECT count(*) FROM members;"
		      "SELECT count(*) FROM mappings",
		      once);
	assert_answer(counts, "2 3 5 6 2 2 4 2 1 1 1");
	assert_answer("PRAGMA user_version", "4");
	assert_int_equal(stored_digest(&archive, BY_EVERYTHING), 2 * digest(window, BY_EVERYTHING));
	archive = must_open();
	tend(archive, (struct retention){ DAY, 1 << 30, false }, window->info.start_time + 2 * DAY);
	assert_answer(counts, "0 0 0 0 0 0 0 0 0 0 0");
	assert_sound();
	archive__close(&archive);
	archive = must_open();
	append(archive, window);
	assert_answer("SELECT id FROM windows", "3");
}

/* One sample of pid 7 at offset 0x110 of an object. */
static struct profile *one_sample(const char *boot, struct object_key key, const char *symbol)
{
	struct profile *profile = profile__new();
	struct event *event = event__new(profile, "stall", EVENT_STALL);
	const struct totals one = { .samples = 1, .period = 1 };

	profile->info = (struct capture_info){ .start_time = MIDNIGHT, .boot_id = boot };
	add_process(profile, 7, 0, "java", "0123456789ab");
	profile__context(profile, 0)->container.id = "0123456789abcdef";
	profile__add_object(profile, &(struct object){ .key = key });
	add_location(profile, 0, 0x110, 0, symbol);
	event__add_unknown_data(event, event__add_code(event, &(struct code_row_key){}, &one),
				&one);
	return profile;
}

static void append_sample(struct archive *archive, const char *boot, struct object_key key,
			  const char *symbol)
{
	AUTO_PROFILE *window = one_sample(boot, key, symbol);

	append(archive, window);
}

static const struct object_key kernel = { "[kernel.kallsyms]", NULL, 0, OBJECT_KERNEL };
static const struct object_key library = { "libc.so", "ab", 0, OBJECT_FILE };
static const struct object_key generated = { "[JIT]", NULL, 0, OBJECT_ANONYMOUS };

#define SYMBOLS "SELECT symbol FROM code ORDER BY window_id"

TEST(a_kernel_and_a_pid_last_for_one_boot_and_a_build_for_ever)
{
	IN_NEW_DIRECTORY;
	AUTO_ARCHIVE *archive = must_open();

	append_sample(archive, "1", kernel, "read");
	append_sample(archive, "1", kernel, NULL);
	append_sample(archive, "2", kernel, NULL);
	append_sample(archive, "3", kernel, "write");
	append_sample(archive, "1", library, NULL);
	append_sample(archive, "2", library, "memcpy");
	append_sample(archive, "3", library, "an_alias");
	assert_answer(SYMBOLS, "read read NULL write memcpy memcpy memcpy");
	assert_answer("SELECT count(*) FROM images; SELECT count(*) FROM locations", "3 4");
	assert_sound();
}

TEST(other_code_at_an_address_never_takes_the_earlier_name)
{
	IN_NEW_DIRECTORY;
	AUTO_ARCHIVE *archive = must_open();
	AUTO_PROFILE *module = one_sample("1", kernel, "ext4_read");

	append_sample(archive, "1", generated, "Old.run");
	append_sample(archive, "1", generated, "New.run");
	append_sample(archive, "1", generated, NULL);
	append_sample(archive, "1", generated, "New.run");
	profile__location(module, 0)->module = "[ext4]";
	append(archive, module);
	append_sample(archive, "1", kernel, NULL);
	append_sample(archive, "1", (struct object_key){ "a.out", NULL, 1, OBJECT_FILE }, "one");
	append_sample(archive, "1", (struct object_key){ "a.out", NULL, 2, OBJECT_FILE }, NULL);
	assert_answer(SYMBOLS, "Old.run New.run NULL New.run ext4_read NULL one NULL");
	assert_answer("SELECT count(*) FROM locations", "7");
}

TEST(nor_does_a_caller_in_generated_code)
{
	static const char *const names[] = { "Old.run", "New.run", "Old.run", "New.run" };
	IN_NEW_DIRECTORY;
	AUTO_ARCHIVE *archive = must_open();
	AUTO_PROFILE *sum = profile__new();

	array_for_each(name, names) {
		AUTO_PROFILE *window = one_sample("1", generated, "leaf");

		event__code_row(window->events.items[0], 0)->key.stack = profile__add_frame(
			window, add_location(window, 0, 0x208, RETURN_ADDRESS, *name), 0);
		append(archive, window);
		profile__merge(sum, window);
	}
	assert_answer("SELECT path, count(*) FROM code_rows JOIN stacks USING (frame_id)"
		      " GROUP BY frame_id",
		      "Old.run 2 New.run 2");
	assert_int_equal(sum->frames.len, 2);
	for (u32 i = 0; i < 2; i++)
		assert_text(profile__location(sum, profile__frame(sum, i + 1)->location)->symbol,
			    names[i]);
}

TEST(generated_code_goes_by_its_bytes_and_a_process_by_its_start)
{
	static const struct {
		u32 version;
		u8 byte;
		u64 start_time;
	} runs[] = { { 1, 0x90, 5 }, { 2, 0x90, 5 }, { 1, 0xc3, 5 }, { 1, 0x90, 6 } };
	IN_NEW_DIRECTORY;
	AUTO_ARCHIVE *archive = must_open();

	array_for_each(run, runs) {
		AUTO_PROFILE *window = one_sample("1", generated, NULL);
		struct location *location = profile__location(window, 0);

		location->key.version = run->version;
		location->bytes[location->byte_count++] = run->byte;
		window->images.items[0].start_time = run->start_time;
		append(archive, window);
	}
	assert_answer("SELECT location_id, context_id FROM code_rows", "1 1 1 1 2 1 3 2");
}

TEST(a_container_gets_its_name_later_and_keeps_it)
{
	static const char *const names[] = { "0123456789ab", "web", "0123456789ab", NULL, "other" };
	IN_NEW_DIRECTORY;
	AUTO_ARCHIVE *archive = must_open();

	array_for_each(name, names) {
		AUTO_PROFILE *window = one_sample("1", library, "memcpy");

		profile__context(window, 0)->container.name = *name;
		append(archive, window);
		assert_answer("SELECT container FROM contexts", name == names ? names[0] : "web");
	}
}

static void assert_recalls(struct archive *archive, const struct profile *window, u8 detail,
			   bool has_code)
{
	CLEANUP(recall__free) struct recall recall;

	archive__recall(archive, window, &recall);
	assert_int_equal(recall.details.items[0], detail);
	assert_int_equal(recall.has_code.items[0], has_code);
}

static void append_with(struct archive *archive, const struct profile *window, u8 detail)
{
	assert_done(archive__append(archive, window, &(vec_u8){ &detail, 1, 1 }, &error));
}

TEST(a_location_learns_more_and_forgets_nothing)
{
	IN_NEW_DIRECTORY;
	AUTO_ARCHIVE *archive = must_open();
	AUTO_PROFILE *named = one_sample("1", library, "memcpy");
	AUTO_PROFILE *bare = one_sample("1", library, NULL);
	AUTO_PROFILE *sourced = one_sample("1", library, NULL);
	struct location *location = profile__location(sourced, 0);

	assert_recalls(archive, bare, DETAIL_NONE, false);
	append_with(archive, named, DETAIL_NAMES);
	assert_recalls(archive, bare, DETAIL_NAMES, false);
	location->source_file = "copy.c";
	location->inlined = profile__add_inlined(sourced, &(struct inlined_key){ "word", 0, 1, 0 });
	location->typed.type =
		profile__add_type(sourced, &(struct data_type){ .key = { "long", 8, 0 } });
	add_function(sourced, 0x100);
	append_with(archive, sourced, DETAIL_SOURCE);
	append_with(archive, bare, DETAIL_NONE);
	assert_recalls(archive, bare, DETAIL_SOURCE, true);
	assert_answer("SELECT DISTINCT symbol, source_file, inlined, type FROM code",
		      "memcpy copy.c word long");
	assert_sound();
}

TEST(a_nameless_location_is_looked_at_again_when_its_file_has_more_symbols)
{
	IN_NEW_DIRECTORY;
	AUTO_ARCHIVE *archive = must_open();
	AUTO_PROFILE *window = one_sample("1", library, NULL);

	append_with(archive, window, DETAIL_SOURCE);
	profile__object(window, 0)->symbols = SYMBOLS_ALL;
	append_with(archive, window, DETAIL_NONE);
	assert_recalls(archive, window, DETAIL_NONE, false);
}

TEST(a_window_over_its_quota_needs_only_the_names_that_the_store_lacks)
{
	IN_NEW_DIRECTORY;
	struct host host = made_up_host(1, 6000, 4);
	AUTO_PROFILE *window = next_window(&host);
	u64 whole = digest(window, BY_SYMBOL);
	AUTO_ARCHIVE *archive = must_open();
	CLEANUP(recall__free) struct recall recall = {};
	AUTO_VEC vec_u8 details = {};
	u32 spared = 0;

	tend(archive, (struct retention){ DAY, 4 << 20, false }, MIDNIGHT);
	for (u32 id = 0; id < window->locations.len; id++)
		vec_push(&details, DETAIL_SOURCE);
	assert_done(archive__append(archive, window, &details, &error));
	archive__recall(archive, window, &recall);
	table_for_each(struct location, location, &window->locations) {
		if (recall.details.items[table__id(&window->locations, location)]) {
			*location = (struct location){ .key = location->key };
			spared++;
		}
	}
	/* A window can wait for the disk, and meet another quota than the one that it was named
	 * for. */
	tend(archive, (struct retention){ DAY, 3 << 20, false }, MIDNIGHT);
	append(archive, window);
	assert_true(spared > 10);
	assert_int_equal(archive__stats(archive).slimmed, 2);
	assert_int_equal(stored_digest(&archive, BY_SYMBOL), 2 * whole);
}

TEST(marks_outlast_the_archive)
{
	IN_NEW_DIRECTORY;
	AUTO_ARCHIVE *archive = must_open();

	assert_int_equal(archive__mark(archive, "pushed"), 0);
	assert_done(archive__set_mark(archive, "pushed", 5, &error));
	assert_done(archive__set_mark(archive, "pushed", 6, &error));
	archive__close(&archive);
	archive = must_open();
	assert_int_equal(archive__mark(archive, "pushed"), 6);
}
