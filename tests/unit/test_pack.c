/* Packed tables, as users' queries and the reader see them. */
#include "scratch_archive.h"

#include "store/pack.h"

/* The ends of the integers, a difference that overflows, NULLs, and names that are blobs. */
#define ODD_ROWS                                                                                  \
	"CREATE TEMP TABLE n AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n"   \
	" WHERE i < 1500) SELECT i, (i * 2654435761 % 4294967291 << 32) + i * 7919 AS r FROM n;"  \
	"INSERT INTO accesses SELECT i, i % 7, 1, i * 1000003, nullif(i % 5, 0), NULL, r,"        \
	" iif(i % 2, 1 << 63, ~(1 << 63)), 8, i % 2, -i, r >> 16 FROM n;"                         \
	"INSERT INTO data_rows SELECT i, i, 1, (r >> 30) - (1 << 47), (r >> 30) - i % 3, 'byte'," \
	" 0, 0, i % 9, i % 9 * 991080, 0, 0 FROM n;"                                              \
	"INSERT INTO labels SELECT i, 1, i, CASE i % 4 WHEN 0 THEN x'ff00' WHEN 1 THEN '007'"     \
	" WHEN 2 THEN 'NULL' ELSE 'it''s ' || i END, 0 FROM n;"                                   \
	"INSERT INTO frames SELECT i, 1, NULL FROM n;"                                            \
	"INSERT INTO members SELECT i, 1, iif(i = 9, printf('%16385d', 1), NULL), 1, 0, 0, 0, 0"  \
	" FROM n;"

TEST(a_view_has_every_value_of_its_table)
{
	IN_NEW_DIRECTORY;
	const char *const names[] = { "accesses", "data_rows", "labels", "frames", "members" };
	CLEANUP(cleanup_database) sqlite3 *db = NULL;
	char sql[256];

	assert_int_equal(sqlite3_open("a", &db) ?: schema__create(db, 1), SQLITE_OK);
	assert_int_equal(sqlite3_exec(db, ODD_ROWS "VACUUM INTO 'plain'", NULL, NULL, NULL), 0);
	assert_int_equal(store__pack(db), SQLITE_OK);
	assert_answer("SELECT DISTINCT name FROM packed_rows", "labels frames data_rows accesses");
	assert_answer("SELECT name FROM packed_columns WHERE is_relative", "data_rows");
	array_for_each(name, names) {
		snprintf(sql, sizeof(sql),
			 "ATTACH 'plain' AS plain; SELECT count(*) FROM %s; SELECT count(*) FROM"
			 " (SELECT * FROM plain.%s EXCEPT SELECT * FROM main.%s)",
			 *name, *name, *name);
		assert_answer(sql, "1500 0");
	}
}

static struct profile *save_large_window(void)
{
	struct host host = made_up_host(1, 3000, 300);
	struct profile *window = (host.has_stacks = true, next_window(&host));

	assert_done(save("a", window, &error));
	assert_answer("SELECT DISTINCT name FROM packed_rows",
		      "locations frames code_rows latencies data_rows accesses");
	return window;
}

static u64 digest_of_accesses(const struct profile *profile)
{
	u64 sum = 0;

	vec_for_each(event, &profile->events) {
		vec_for_each(it, &(*event)->reservoir.accesses)
			sum += hash__mix(hash__mix(it->time, it->address + it->offset),
					 (u64)it->priority * it->tid + it->code_row);
	}
	return sum;
}

TEST(the_reader_gets_back_all_that_was_packed)
{
	IN_NEW_DIRECTORY;
	AUTO_PROFILE *window = save_large_window(), *read = must_read("a");

	assert_int_equal(digest(read, BY_EVERYTHING), digest(window, BY_EVERYTHING));
	assert_int_equal(digest_of_accesses(read), digest_of_accesses(window));
}

TEST(a_group_that_the_store_lacks_moves_no_packed_column)
{
	IN_NEW_DIRECTORY;
	AUTO_PROFILE *window = save_large_window(), *read = NULL;

	ask("ALTER TABLE mappings DROP huge_bytes");
	read = must_read("a");
	assert_int_equal(digest_of_accesses(read), digest_of_accesses(window));
}

TEST(a_join_of_packed_tables_scans_each_once)
{
	IN_NEW_DIRECTORY;
	UNUSED AUTO_PROFILE *window = save_large_window();
	const char *sql = "SELECT count(*) FROM data d LEFT JOIN data_rows USING (id) LEFT JOIN"
			  " code_rows r ON r.id = code_row_id LEFT JOIN stacks USING (frame_id)";
	CLEANUP(cleanup_database) sqlite3 *db = NULL;
	CLEANUP(cleanup_statement) sqlite3_stmt *join = NULL;

	assert_int_equal(sqlite3_open("a", &db) ?: sqlite3_prepare_v2(db, sql, -1, &join, NULL), 0);
	assert_int_equal(sqlite3_step(join), SQLITE_ROW);
	assert_in_range(sqlite3_column_int(join, 0), 2500, 3000);
	assert_in_range(sqlite3_stmt_status(join, SQLITE_STMTSTATUS_FULLSCAN_STEP, 0), 1, 500000);
}

TEST(a_damaged_packing_is_refused)
{
	const char *const changes[] = {
		"UPDATE packed_columns SET key_bits = 49",
		"UPDATE packed_columns SET low_bits = -1",
		"UPDATE packed_columns SET first_value = first_value + 100000",
		"UPDATE packed_columns SET first_value = -1",
		"UPDATE packed_columns SET is_relative = 1",
		"DELETE FROM packed_columns WHERE id = 1",
		"DELETE FROM packed_values WHERE id = 5",
		"UPDATE packed_values SET value = zeroblob(16385) WHERE id = 0",
		"UPDATE packed_rows SET bytes = substr(bytes, 2) WHERE name = 'accesses'",
		"UPDATE packed_rows SET bytes = '' WHERE id = 1",
		"DELETE FROM packed_rows WHERE name = 'accesses' AND first_id = 1",
		"DELETE FROM packed_rows WHERE name = 'accesses'",
		"DROP TABLE packed_values; CREATE VIEW packed_values AS SELECT 0 id, 0 value",
		"ALTER TABLE packed_rows RENAME name TO n; ALTER TABLE packed_rows ADD name AS (n)",
	};
	IN_NEW_DIRECTORY;
	UNUSED AUTO_PROFILE *window = save_large_window();
	struct error error;

	ask("VACUUM INTO 'whole'");
	array_for_each(change, changes) {
		CLEANUP(cleanup_database) sqlite3 *whole = NULL;

		assert_int_equal(unlink("a") ?: sqlite3_open("whole", &whole), 0);
		assert_int_equal(sqlite3_exec(whole, "VACUUM INTO 'a'", NULL, NULL, NULL), 0);
		ask(*change);
		assert_has(read_all("a", &error) ? *change : error.message, "a is damaged: ");
	}
}

static void assert_refused_after(const char *change, const char *cause)
{
	struct error error;

	ask(change);
	assert_null(read_all("a", &error));
	assert_has(error.message, cause);
}

/* So many rows of one byte, all with the same name of 16 KiB. */
#define SAME_MEMBERS(rows)                                                                         \
	"INSERT INTO types VALUES (901, 's', 'struct', 8, 0, NULL), (902, 't', 'struct', 8, 0, "   \
	"NULL);"                                                                                   \
	"DROP TABLE members; CREATE TEMP TABLE v AS SELECT count(*) AS n FROM packed_values;"      \
	"INSERT INTO packed_values (value) VALUES (902), (printf('%16384d', 1)), (901), (0), (0)," \
	" (NULL), (0);"                                                                            \
	"INSERT INTO packed_columns SELECT NULL, 'members', id, 0, 0, 0 FROM packed_values, v"     \
	" WHERE id >= n; INSERT INTO packed_rows VALUES (NULL, 'members', 1, zeroblob(" #rows "))"

TEST(a_packed_table_expands_only_so_far)
{
	IN_NEW_DIRECTORY;
	UNUSED AUTO_PROFILE *window = save_large_window();
	AUTO_PROFILE *read = NULL;

	ask(SAME_MEMBERS(4096));
	read = must_read("a");
	assert_int_equal(profile__type(read, read->types.len)->members.len, 4096);
	assert_refused_after("UPDATE packed_rows SET bytes = zeroblob(4097) WHERE name = 'members'",
			     "members yields more than");
	/* Rows of two bytes may be as many as this, but not with such names. */
	assert_refused_after(
		"UPDATE packed_rows SET bytes = zeroblob(1e5) WHERE name = 'members';"
		"UPDATE packed_columns SET low_bits = 16 WHERE id = (SELECT max(id) FROM"
		" packed_columns)",
		"members yields more than");
}

#define NUMBERS(count)                                                                   \
	"CREATE TEMP TABLE n AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1" \
	" FROM n WHERE i < " #count ") SELECT i FROM n;"

TEST(a_default_cannot_multiply_a_file)
{
	IN_NEW_DIRECTORY;
	AUTO_FREE char *sql = NULL;

	assert_true(save_marked("a", 1));
	assert_true(
		asprintf(&sql,
			 NUMBERS(1000) "ALTER TABLE functions DROP bytes;"
				       "INSERT INTO objects VALUES (1, 'kernel', 'k', NULL, NULL, "
				       "0, 'all',"
				       " NULL, 'none', 0); INSERT INTO functions SELECT i, 1, i "
				       "FROM n;"
				       "ALTER TABLE functions ADD bytes BLOB DEFAULT x'%020000d'",
			 0) > 0);
	assert_refused_after(sql, "functions yields more than");
}

TEST(a_read_that_would_take_ever_longer_is_ended)
{
	IN_NEW_DIRECTORY;
	struct host host = made_up_host(1, 10, 2);
	AUTO_ARCHIVE *archive = must_open();

	append_windows(archive, &host, 1, BY_COMM);
	archive__close(&archive);
	/* With no key, each look-up of an extent goes through them all. */
	assert_refused_after(
		NUMBERS(3000) "CREATE TABLE e AS SELECT * FROM extents; DROP TABLE extents;"
			      "ALTER TABLE e RENAME TO extents; INSERT INTO extents SELECT -i, '', "
			      "0, 0 FROM n;"
			      "CREATE TEMP TABLE w AS SELECT windows.* FROM windows, n;"
			      "UPDATE w SET id = NULL, row_count = 0; INSERT INTO windows SELECT * "
			      "FROM w",
		"more steps to read");
}
