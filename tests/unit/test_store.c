/* What a store holds, and what its reader refuses. */
#include "made_up_data.h"
#include "scratch_store.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include "profile/merge.h"
#include "store/schema.h"

static void must_save(const char *path, const struct profile *profile)
{
	struct error error;

	if (!save(path, profile, &error))
		assert_string_equal(error.message, "");
}

/* As the manual tells a user who wants to change a packed table. */
static int unpack(sqlite3 *db)
{
	int result = SQLITE_OK;
	char sql[256];

	array_for_each(table, schema__tables) {
		snprintf(sql, sizeof(sql),
			 "CREATE TABLE t AS SELECT * FROM %s; DROP VIEW %s;"
			 "CREATE TABLE %s AS SELECT * FROM t; DROP TABLE t",
			 table->name, table->name, table->name);
		if (!result && schema__is_packed(db, table))
			result = sqlite3_exec(db, sql, NULL, NULL, NULL);
	}
	return result;
}

static sqlite3 *open_and_run(const char *path, const char *sql)
{
	sqlite3 *db;

	assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
	if (sqlite3_exec(db, "PRAGMA synchronous = OFF", NULL, NULL, NULL) || unpack(db) ||
	    sqlite3_exec(db, sql, NULL, NULL, NULL))
		assert_string_equal(sqlite3_errmsg(db), sql);
	return db;
}

TEST(every_member_comes_back)
{
	IN_NEW_DIRECTORY;
	AUTO_PROFILE *written = made_up_profile(1), *read = NULL;

	/* An empty histogram, which is numbered out of its row's order. */
	event__latency(written->events.items[0], 7);
	event__latency(written->events.items[0], 3)->buckets[LATENCY_BUCKETS - 1] = UINT64_MAX;
	add_data_tables(written, "next");
	written->info.per_cpu = true;
	profile__object(written, 0)->binary = 5;
	must_save("a", written);
	read = must_read("a");
	profile__object(written, 0)->binary = NO_ID;
	assert_same_profile(written, read);
	for (size_t i = 0; i < read->events.len; i++)
		for_both(struct code_row, written->events.items[i], read->events.items[i],
			 code_rows, assert_same(x, y, latency));
}

TEST(an_empty_profile_comes_back)
{
	IN_NEW_DIRECTORY;
	AUTO_PROFILE *written = profile__new(), *read = NULL;

	must_save("a", written);
	read = must_read("a");
	assert_same_profile(written, read);
}

TEST(names_mean_nothing_to_sqlite)
{
	static const char *const names[] = { ":memory:", "file:a?mode=memory",
					     "a#b",	 "%41",
					     "\xff '",	 "-" };
	IN_NEW_DIRECTORY;

	array_for_each(name, names) {
		assert_true(save_marked(*name, 7));
		assert_string_equal(listing(), *name);
		assert_int_equal(mark_of(*name), 7);
		assert_int_equal(unlink(*name), 0);
	}
}

/* Adds b's window to a, as a writer that shares the side tables would. Its ids leave gaps. */
static const char append_window[] =
	"ATTACH 'b' AS b; BEGIN;"
	"UPDATE b.windows SET id = id + 10000;"
	"UPDATE b.notes SET id = id + 10000, window_id = window_id + 10000;"
	"UPDATE b.events SET id = id + 10000, window_id = window_id + 10000;"
	"UPDATE b.pmus SET id = id + 10000, event_id = event_id + 10000;"
	"UPDATE b.code_rows SET id = id + 10000, event_id = event_id + 10000;"
	"UPDATE b.other_rows SET id = id + 10000, event_id = event_id + 10000;"
	"UPDATE b.block_rows SET id = id + 10000, event_id = event_id + 10000;"
	"UPDATE b.latencies SET id = id + 10000, code_row_id = code_row_id + 10000;"
	"UPDATE b.data_rows SET id = id + 10000, code_row_id = code_row_id + 10000;"
	"UPDATE b.accesses SET id = id + 10000, code_row_id = code_row_id + 10000;"
	"INSERT INTO windows SELECT * FROM b.windows;"
	"INSERT INTO notes SELECT * FROM b.notes;"
	"INSERT INTO events SELECT * FROM b.events;"
	"INSERT INTO pmus SELECT * FROM b.pmus;"
	"INSERT INTO code_rows SELECT * FROM b.code_rows;"
	"INSERT INTO other_rows SELECT * FROM b.other_rows;"
	"INSERT INTO block_rows SELECT * FROM b.block_rows;"
	"INSERT INTO latencies SELECT * FROM b.latencies;"
	"INSERT INTO data_rows SELECT * FROM b.data_rows;"
	"INSERT INTO accesses SELECT * FROM b.accesses;";

static int compare_priorities(const void *a, const void *b)
{
	return COMPARE(((const struct access *)a)->priority, ((const struct access *)b)->priority);
}

static void sort_reservoirs(struct profile *profile)
{
	vec_for_each(event, &profile->events)
		vec_sort(&(*event)->reservoir.accesses, compare_priorities);
}

TEST(windows_add_up_as_a_merge_does_while_a_writer_appends_them)
{
	IN_NEW_DIRECTORY;
	AUTO_PROFILE *first = made_up_profile(1), *second = made_up_profile(100);
	AUTO_PROFILE *before = NULL, *after = NULL;
	sqlite3 *writer;

	second->events.items[1]->hardware.pmus.len = 0;
	must_save("a", first);
	must_save("b", second);
	sqlite3_close(open_and_run("b", ""));
	sqlite3_close(open_and_run("a", "PRAGMA journal_mode = WAL"));
	writer = open_and_run("a", append_window);
	before = must_read("a");
	assert_same_profile(before, first);
	assert_int_equal(sqlite3_exec(writer, "COMMIT", NULL, NULL, NULL), SQLITE_OK);
	after = must_read("a");
	sqlite3_close(writer);
	profile__merge(first, second);
	sort_reservoirs(first);
	sort_reservoirs(after);
	assert_same_profile(after, first);
}

TEST(reading_a_store_in_wal_mode_leaves_no_files)
{
	IN_NEW_DIRECTORY;
	struct stat status;
	sqlite3 *writer;

	assert_true(save_marked("a", 1));
	sqlite3_close(open_and_run("a", "PRAGMA journal_mode = WAL"));
	assert_int_equal(mark_of("a"), 1);
	assert_string_equal(listing(), "a");

	/* As after a writer's death; then as in a copy, which needs no -shm file. */
	writer = open_and_run("a", "UPDATE windows SET duration = 2");
	sqlite3_db_config(writer, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	sqlite3_close(writer);
	assert_int_equal(mark_of("a"), 2);
	assert_string_equal(listing(), "a a-shm a-wal");
	assert_int_equal(unlink("a-shm"), 0);
	assert_int_equal(mark_of("a"), 2);
	assert_string_equal(listing(), "a a-wal");
	assert_false(save_marked("a", 3));

	/* A full disk leaves this, and would not let it grow. */
	close(creat("a-shm", 0600));
	assert_int_equal(mark_of("a"), 2);
	assert_true(stat("a-shm", &status) == 0 && status.st_size == 0);
}

TEST(a_lack_of_memory_is_not_blamed_on_the_files)
{
	IN_NEW_DIRECTORY;
	struct profile *profile;
	struct error error;

	assert_true(save_marked("a", 1));
	sqlite3_hard_heap_limit64(sqlite3_memory_used() + 20000);
	profile = read_all("a", &error);
	sqlite3_hard_heap_limit64(0);
	sqlite3_soft_heap_limit64(0);
	assert_null(profile);
	assert_has(error.message, "out of memory (free some");
}

TEST(a_store_that_breaks_a_rule_is_refused)
{
	static const struct {
		const char *change, *cause;
	} cases[] = {
		{ "UPDATE frames SET caller_id = id", "row 1 of frames has a bad caller_id" },
		{ "UPDATE frames SET caller_id = 3 - id", "row 1 of frames has a bad caller_id" },
		{ "UPDATE contexts SET image_id = 0", "contexts has a bad image_id" },
		{ "UPDATE contexts SET tid = 1 << 32", "contexts has a bad tid" },
		{ "UPDATE contexts SET cpu = 'x'", "contexts has a bad cpu" },
		{ "UPDATE images SET comm = x'610062'", "images has a bad comm" },
		{ "UPDATE objects SET name = NULL", "is a file with no name" },
		{ "UPDATE objects SET image_id = NULL", "row 3 of objects has an image_id" },
		{ "UPDATE locations SET bytes = zeroblob(16)", "locations has a bad bytes" },
		{ "UPDATE locations SET bits = 7", "locations has a bad bits" },
		{ "UPDATE locations SET object_id = 1, offset = 0", "row 2 of locations repeats" },
		{ "UPDATE objects SET foreign_root = 2", "objects has a bad foreign_root" },
		{ "UPDATE code_lines SET offset = offset + 1", "row 4 of code_lines is outside" },
		{ "UPDATE code_lines SET offset = 1", "row 2 of code_lines is not in the order" },
		{ "UPDATE code_lines SET line = -1", "code_lines has a bad line" },
		{ "DELETE FROM source_files WHERE id = 2",
		  "row 3 of code_lines has a bad file_id" },
		{ "DELETE FROM functions", "code_lines has a bad function_id" },
		{ "UPDATE labels SET address = 8", "row 2 of labels is not in the order" },
		{ "UPDATE block_rows SET start_id = 7", "block_rows has a bad start_id" },
		{ "UPDATE block_rows SET cycles = -1", "has too many records or cycles" },
		{ "ALTER TABLE labels DROP COLUMN name; ALTER TABLE labels ADD COLUMN name AS "
		  "('x')",
		  "labels.name is computed" },
		{ "UPDATE frames SET caller_id = 3 - id", "row 1 of frames has a bad caller_id" },
		{ "UPDATE frames SET caller_id = id WHERE id = 2",
		  "row 2 of frames has a bad caller" },
		{ "UPDATE frames SET location_id = 99", "frames has a bad location_id" },
		{ "UPDATE other_rows SET frame_id = 99", "other_rows has a bad frame_id" },
		{ "WITH RECURSIVE n(id) AS (SELECT max(id) FROM frames UNION ALL SELECT id + 1 "
		  "FROM n"
		  " LIMIT 9000) INSERT INTO frames SELECT id + 1, 1, id FROM n",
		  "is deeper than any stack" },
		{ "UPDATE objects SET kind = 'mark' WHERE id = 5",
		  "row 2 of frames is a mark, but" },
		{ "UPDATE objects SET kind = 'mark' WHERE id = 2",
		  "has a mark as its instruction" },
		{ "DROP VIEW stacks; ALTER TABLE other_rows DROP COLUMN frame_id",
		  "no such column" },
		{ "UPDATE places SET object_id = NULL", "places has no object_id" },
		{ "UPDATE places SET kind = 'moon'", "places has a bad kind" },
		{ "UPDATE places SET kind = 'heap' WHERE id = 1", "is not the unknown place" },
		{ "UPDATE places SET site_id = NULL", "row 8 of places has a site_id" },
		{ "UPDATE types SET element_id = id", "row 1 of types has a bad element_id" },
		{ "UPDATE types SET element_id = NULL", "row 2 of types has an element_id" },
		{ "UPDATE members SET type_id = owner_id", "is not earlier than its owner" },
		{ "UPDATE members SET owner_id = 2", "belongs to a type that has no members" },
		{ "UPDATE members SET offset = 30 - offset",
		  "row 2 of members is not in the order" },
		{ "UPDATE locations SET type_id = 4", "locations has a bad type_id" },
		{ "UPDATE mappings SET resident_bytes = 1", "has more huge bytes" },
		{ "UPDATE events SET running_share = 9e999", "events has a bad running_share" },
		{ "UPDATE events SET imported = 2", "events has a bad imported" },
		{ "UPDATE pmus SET cpu = 4000000000", "pmus is not for the next CPU" },
		{ "DELETE FROM windows", "notes has a bad window_id" },
		{ "DELETE FROM locations WHERE id = 2", "code_rows has a bad location_id" },
		{ "UPDATE code_rows SET weighed = samples + 1", "has more weights than samples" },
		{ "UPDATE code_rows SET samples = -1", "has too many samples" },
		{ "UPDATE events SET lost_skipped = 1 << 63, lost_dropped = 1 << 63",
		  "has too many lost or expected samples" },
		{ "UPDATE events SET expected_samples = -1",
		  "has too many lost or expected samples" },
		{ "UPDATE events SET lost_addresses = -1",
		  "has too many lost or expected samples" },
		{ "UPDATE events SET lost_table_full = 0, lost_ring_full = 0, lost_bypassed = 0,"
		  " lost_dropped = 0, lost_skipped = -(id = 1)",
		  "has too many samples" },
		{ "UPDATE other_rows SET period = -1", "has too much period or weight" },
		{ "UPDATE code_rows SET weight = 1 << 62", "has too much period or weight" },
		{ "UPDATE data_rows SET period = -1", "more period or weight than its code row" },
		{ "UPDATE latencies SET bucket = 64", "latencies has a bad bucket" },
		{ "UPDATE data_rows SET bucket = -1", "data_rows has a bad bucket" },
		{ "UPDATE data_rows SET grain = 'page'", "finer than its grain" },
		{ "UPDATE data_rows SET samples = 1000", "more samples than its code row" },
		{ "UPDATE data_rows SET period = 1 WHERE id = 1",
		  "row 1 of code_rows is not the sum" },
		{ "DELETE FROM data_rows WHERE id = 1", "row 1 of code_rows is not the sum" },
		{ "UPDATE accesses SET place_id = 11", "accesses has a bad place_id" },
		{ "UPDATE accesses SET size = 32768", "accesses has a bad size" },
		{ "DROP TABLE other_rows", "no such table" },
		{ "ALTER TABLE notes DROP COLUMN note", "no such column" },
		{ "DROP TABLE notes; CREATE VIEW notes AS WITH RECURSIVE n(id) AS (SELECT 1 UNION "
		  "ALL "
		  "SELECT id + 1 FROM n) SELECT id, id AS rowid, 1 AS window_id, '' AS note FROM n",
		  "no such table" },
		{ "ALTER TABLE notes RENAME TO n; CREATE VIEW notes AS SELECT *, id AS rowid FROM "
		  "n",
		  "prohibited" },
		{ "DROP TABLE notes; CREATE VIRTUAL TABLE notes USING fts5(id, window_id, note)",
		  "module" },
		{ "ALTER TABLE functions DROP COLUMN bytes; ALTER TABLE functions ADD COLUMN bytes "
		  "AS (zeroblob(9))",
		  "functions.bytes is computed" },
		{ "PRAGMA user_version = 0", "no format number" },
	};
	IN_NEW_DIRECTORY;
	AUTO_PROFILE *profile = made_up_profile(1);
	struct error error;

	add_data_tables(profile, "next");
	array_for_each(test, cases) {
		must_save("a", profile);
		sqlite3_close(open_and_run("a", test->change));
		assert_null(read_all("a", &error));
		assert_has(error.message, "a is damaged: ");
		assert_has(error.message, test->cause);
	}
}

static int format_of(const struct profile *profile)
{
	AUTO_CLOSE int fd = (must_save("a", profile), open("a", O_RDONLY));
	u8 last_byte_of_user_version = 0;

	assert_int_equal(pread(fd, &last_byte_of_user_version, 1, 63), 1);
	return last_byte_of_user_version;
}

TEST(only_allocation_sites_need_format_2_and_only_stacks_format_4)
{
	IN_NEW_DIRECTORY;
	AUTO_PROFILE *profile = made_up_profile(1);

	assert_int_equal(format_of(profile), 4);
	vec_for_each(event, &profile->events) {
		table_for_each(struct code_row, row, &(*event)->code_rows)
			row->key.stack = 0;
		table_for_each(struct other_row, row, &(*event)->other_rows)
			row->key.stack = 0;
	}
	profile__location(profile, 0)->typed.type = add_node_type(profile, "next");
	assert_int_equal(format_of(profile), 1);
	add_data_tables(profile, "next");
	assert_int_equal(format_of(profile), 2);
}

TEST(a_store_from_before_annotation_lacks_only_that)
{
	IN_NEW_DIRECTORY;
	AUTO_PROFILE *written = made_up_profile(1), *read = NULL;
	struct function_code *function = table__at(&written->functions, 0);

	must_save("a", written);
	/* Its user has a table of a name that came later. */
	sqlite3_close(open_and_run("a", "DROP TABLE code_lines; DROP TABLE source_files;"
					"DROP TABLE block_rows; UPDATE labels SET address = 'mine';"
					"ALTER TABLE objects DROP COLUMN foreign_root"));
	read = must_read("a");
	function->lines.len = function->labels.len = 0;
	profile__object(written, 4)->foreign_root = false;
	vec_for_each(event, &written->events)
		table__free(&(*event)->block_rows);
	assert_same_profile(written, read);
}

TEST(a_users_own_additions_do_no_harm)
{
	IN_NEW_DIRECTORY;
	AUTO_PROFILE *written = made_up_profile(1), *read = NULL;

	must_save("a", written);
	sqlite3_close(open_and_run(
		"a", "CREATE INDEX mine ON data_rows (address); CREATE TABLE more (x);"
		     "ALTER TABLE events ADD COLUMN remark; DROP VIEW data; ANALYZE; VACUUM"));
	read = must_read("a");
	assert_same_profile(written, read);
}

TEST(damaged_bytes_give_a_refusal_or_a_profile_that_merges)
{
	IN_NEW_DIRECTORY;
	AUTO_PROFILE *profile = made_up_profile(1);
	AUTO_CLOSE int fd = -1;
	u64 seed = 1, refusals = 0;
	struct error error;
	off_t size;

	must_save("a", profile);
	fd = open("a", O_RDWR);
	size = lseek(fd, 0, SEEK_END);
	for (int round = 0; round < 300; round++) {
		AUTO_PROFILE *damaged = NULL, *sum = profile__new();
		off_t at = random_below(&seed, size);
		u8 byte, changed = random_below(&seed, 256);

		assert_int_equal(pread(fd, &byte, 1, at), 1);
		assert_int_equal(pwrite(fd, &changed, 1, at), 1);
		damaged = read_all("a", &error);
		if (damaged)
			profile__merge(sum, damaged);
		refusals += !damaged;
		assert_int_equal(pwrite(fd, &byte, 1, at), 1);
	}
	assert_in_range(refusals, 30, 270);
	for (size--; size > 0; size = size * 2 / 3) {
		assert_int_equal(ftruncate(fd, size), 0);
		assert_null(read_all("a", &error));
		assert_has(error.message, "cut short");
	}
}
