/* An archive named "a" in the current directory, and checks of all that it holds. */
#pragma once

#include "made_up_host.h"
#include "scratch_store.h"

#include <signal.h>
#include <sys/resource.h>

#include "store/archive.h"
#include "store/uses.h"

#define AUTO_ARCHIVE CLEANUP(archive__close) struct archive
#define FOREVER ((struct retention){ 10000 * DAY, 1 << 30, false })

#define assert_done(call)                                       \
	do {                                                    \
		struct error error;                             \
		if (!(call))                                    \
			assert_string_equal(error.message, ""); \
	} while (0)

static inline struct archive *must_open(void)
{
	struct archive *archive;

	assert_done(archive = archive__open("a", &error));
	return archive;
}

static inline void append(struct archive *archive, const struct profile *window)
{
	assert_done(archive__append(archive, window, &(vec_u8){}, &error));
}

/* Returns the digest of what it appended. */
static inline u64 append_windows(struct archive *archive, struct host *host, int count,
				 enum meaning meaning)
{
	u64 sum = 0;

	while (count--) {
		AUTO_PROFILE *window = next_window(host);

		append(archive, window);
		sum += digest(window, meaning);
	}
	return sum;
}

static inline void tend(struct archive *archive, struct retention retention, u64 now)
{
	for (bool more = true; more;)
		assert_done(archive__tend(archive, &retention, now, &more, &error));
}

/* It has eight windows, all in the tier of hours, and was just opened anew. */
static inline struct archive *open_with_old_hours(struct host *host)
{
	AUTO_ARCHIVE *archive = must_open();

	host->interval = HOUR;
	append_windows(archive, host, 8, BY_COMM);
	tend(archive, FOREVER, host->time += 2 * DAY);
	archive__close(&archive);
	return must_open();
}

static inline int add_values(void *out, int count, char **values, char **names UNUSED)
{
	for (int i = 0; i < count; i++)
		writer__add(out, "%s%s", ((struct writer *)out)->length ? " " : "",
			    values[i] ?: "NULL");
	return 0;
}

/* All values of all rows, with spaces between. */
static inline const char *ask(const char *sql)
{
	static char text[1024];
	struct writer out = writer__over(text, sizeof(text));
	CLEANUP(cleanup_database) sqlite3 *db = NULL;

	assert_int_equal(sqlite3_open("a", &db), SQLITE_OK);
	if (sqlite3_exec(db, sql, add_values, &out, NULL))
		assert_string_equal(sqlite3_errmsg(db), sql);
	return text;
}

#define assert_answer(sql, answer) assert_string_equal(ask(sql), answer)

/* The counts of `uses` are those of the references, and no side row is without one. */
static inline void assert_no_garbage(void)
{
	static char references[4096], sql[16384];
	struct writer out = writer__over(references, sizeof(references));
	u32 additions = strcmp(ask("PRAGMA user_version"), "3") ? UINT32_MAX : ~(u32)ADDED_STACKS;

	writer__add(&out, "SELECT '' AS t, 0 AS id WHERE 0");
	for (int id = 0; id < TABLE_COUNT; id++) {
		const struct table_schema *table = &schema__tables[id];

		for (const struct field *f = table->fields; f < table->fields + table->count; f++) {
			if (uses__holds(id, f) && field__is_in(f, additions))
				writer__add(&out,
					    " UNION ALL SELECT '%s', %s FROM %s WHERE %s > %d",
					    schema__tables[f->detail].name, f->name, table->name,
					    f->name, f->detail == TABLE_PLACES);
		}
	}
	snprintf(sql, sizeof(sql),
		 "WITH r AS MATERIALIZED (SELECT id, count(*) AS n FROM (%s) GROUP BY t, id)"
		 "SELECT (SELECT total(n * id) FROM r) = (SELECT total(count * (id & 0xffffffff))"
		 " FROM uses), (SELECT count(*) FROM r) + 1 = (SELECT count(*) FROM (SELECT id FROM"
		 " images UNION ALL SELECT id FROM contexts UNION ALL SELECT id FROM objects"
		 " UNION ALL SELECT id FROM inlined_calls UNION ALL SELECT id FROM types UNION ALL"
		 " SELECT id FROM locations UNION ALL SELECT id FROM source_files UNION ALL"
		 " SELECT id FROM frames UNION ALL SELECT id FROM places)),"
		 " (SELECT count(*) FROM functions f WHERE NOT EXISTS (SELECT 1 FROM locations"
		 " WHERE object_id = f.object_id AND function = f.start AND address >= f.start))",
		 references);
	assert_answer(sql, "1 1 0");
}

static inline void assert_sound(void)
{
	assert_answer("PRAGMA integrity_check; PRAGMA foreign_key_check", "ok");
	assert_no_garbage();
}

/* Reading a file drops this process's locks on it, so the archive is closed first. */
static inline u64 stored_digest(struct archive **archive, enum meaning meaning)
{
	AUTO_PROFILE *profile = NULL;

	archive__close(archive);
	assert_sound();
	profile = must_read("a");
	return digest(profile, meaning);
}

static inline void limit_files(rlim_t bytes)
{
	struct rlimit limit;

	signal(SIGXFSZ, SIG_IGN);
	assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
	limit.rlim_cur = MIN(bytes, limit.rlim_max);
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}
