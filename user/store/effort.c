#include "store/effort.h"

/* Text in a UTF-16 database grows as it is read. */
#define PLAIN_RATIO 2
/* Each packed location of a function repeats its names. */
#define UNPACKED_RATIO 512
#define LEAST_UNPACKED (256ULL << 20)

/* Of SQLite's virtual machine. */
#define STEPS_PER_BYTE 64
#define LEAST_STEPS (1 << 24)
#define STEPS_PER_ROUND 4096

static u64 pragma(sqlite3 *db, const char *sql)
{
	CLEANUP(cleanup_statement) sqlite3_stmt *statement = NULL;

	sqlite3_prepare_v2(db, sql, -1, &statement, NULL);
	return sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
}

/* With the pages that are still in its log. */
static u64 bytes_of(sqlite3 *db)
{
	return pragma(db, "PRAGMA page_count") * pragma(db, "PRAGMA page_size");
}

struct allowance allowance__of(sqlite3 *db)
{
	u64 bytes = bytes_of(db);

	return (struct allowance){ PLAIN_RATIO * bytes, LEAST_UNPACKED + UNPACKED_RATIO * bytes };
}

bool allowance__take(u64 *left, sqlite3_value *value)
{
	int type = sqlite3_value_type(value);
	u64 size = type == SQLITE_TEXT || type == SQLITE_BLOB ? sqlite3_value_bytes(value) : 0;

	if (size > *left)
		return false;
	*left -= size;
	return true;
}

static int take_round(void *effort)
{
	return --((struct effort *)effort)->rounds_left < 0;
}

void effort__begin(struct effort *effort, sqlite3 *db)
{
	u64 steps = LEAST_STEPS + STEPS_PER_BYTE * bytes_of(db);

	*effort = (struct effort){ db, (s64)(steps / STEPS_PER_ROUND) };
	sqlite3_progress_handler(db, STEPS_PER_ROUND, take_round, effort);
}

void effort__end(struct effort *effort)
{
	if (effort->db)
		sqlite3_progress_handler(effort->db, 0, NULL, NULL);
}
