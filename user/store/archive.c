#include <math.h>

#include "base/units.h"
#include "profile/stacks.h"
#include "store/archive_state.h"
#include "store/clerk.h"
#include "store/store.h"

/* The quota of a fresh window of a minute, which is about 240 KB. */
#define FRESH_CODE_ROWS 2000
#define FRESH_ACCESSES 600
#define FRESH_SECONDS 60.0
/* A window may take this many quotas while there is credit, which starts at its most. */
#define MAX_BURST 4.0
#define MAX_CREDIT 12.0
/* With its data rows and accesses. */
#define ROWS_FOR_A_CODE_ROW 3
/* With their data rows. */
#define ROWS_OF_STACKS (2 * STACK_ROWS_FOR_A_CODE_ROW)
#define STORE_BYTES_FOR_A_CODE_ROW 4096
/* For each minute of a lavish store, whose fresh windows then take up to a quarter of it. */
#define LAVISH_BYTES_FOR_A_CODE_ROW 32768
#define MAX_CODE_ROWS (1 << 24)
/* One window's new functions get at most one part in so many of max_bytes, and so many bytes. */
#define CODE_PART 64
#define CODE_BYTES (512 << 10)
#define MAX_LOG_BYTES (1 << 20)
#define EVICTIONS_FOR_A_WINDOW 2
#define LAST_WINDOW "last_window"

static void count_windows(struct archive *archive)
{
	struct sql *sql = &archive->file.sql;
	u64 windows = SQL_RUN(sql, "SELECT count(*) FROM windows");
	u64 oldest_time = SQL_RUN(sql, "SELECT min(start_time) FROM windows");

	if (!sql->result) {
		archive->stats.windows = windows;
		archive->stats.oldest_time = oldest_time;
	}
	sql__recover(sql);
}

struct archive *archive__open(const char *path, struct error *error)
{
	struct archive *archive = NEW(struct archive);
	struct sql *sql = &archive->file.sql;

	if (archive_file__open(&archive->file, path, error)) {
		archive->max_bytes = INT64_MAX;
		archive->credit = MAX_CREDIT;
		count_windows(archive);
		archive->stats.last_window = archive__mark(archive, LAST_WINDOW);
		archive->stats.last_window =
			SQL_RUN(sql, "SELECT max(?1, coalesce(max(id), 0)) FROM windows",
				archive->stats.last_window);
		if (!sql->result)
			return archive;
		archive_file__fail(&archive->file, error);
	}
	archive__close(&archive);
	return NULL;
}

void archive__close(struct archive **archive)
{
	if (!*archive)
		return;
	archive_file__close(&(*archive)->file);
	free(*archive);
	*archive = NULL;
}

struct archive_stats archive__stats(const struct archive *archive)
{
	struct archive_stats stats = archive->stats;

	stats.log_bytes = archive_file__bytes(&archive->file, LOG_SUFFIX);
	stats.bytes = archive_file__bytes(&archive->file, "") + stats.log_bytes +
		      archive_file__bytes(&archive->file, LOG_INDEX_SUFFIX);
	return stats;
}

u64 archive__recent_gaps(struct archive *archive, u64 span, u64 now)
{
	struct sql *sql = &archive->file.sql;
	sqlite3_stmt *windows =
		SQL_BIND(sql, "SELECT start_time, span FROM windows ORDER BY id DESC");
	u64 reached = now, gaps = 0;

	while (now - reached < span && sql__next(sql, windows)) {
		u64 start = sqlite3_column_int64(windows, 0);

		gaps += reached - MIN(reached, start + sqlite3_column_int64(windows, 1));
		reached = MIN(reached, start);
	}
	sqlite3_reset(windows);
	sql__recover(sql);
	return gaps;
}

u64 archive__headroom(const struct archive *archive)
{
	return MAX(archive->max_bytes / 16, MIN(archive->max_bytes / 2, 8 * MAX_LOG_BYTES));
}

static void empty_log(struct archive *archive)
{
	archive_file__empty_log(&archive->file, MIN(archive__headroom(archive) / 8, MAX_LOG_BYTES));
}

bool archive__check_log(struct archive *archive, struct error *error)
{
	u64 bytes;

	empty_log(archive);
	bytes = archive_file__bytes(&archive->file, LOG_SUFFIX);
	return !archive->file.log_is_held || bytes <= archive__headroom(archive) ||
	       fail(error,
		    "cannot empty %s-wal, which has grown to %s: a reader keeps a transaction open "
		    "(end that program)",
		    archive->file.path, units__bytes(bytes).text);
}

struct uses archive__begin(struct archive *archive)
{
	SQL_RUN(&archive->file.sql, "BEGIN IMMEDIATE");
	return uses__new(&archive->file.sql);
}

bool archive__commit(struct archive *archive, struct uses *uses)
{
	uses__settle(uses);
	if (!archive_file__commit(&archive->file))
		return false;
	count_windows(archive);
	empty_log(archive);
	return true;
}

static sqlite3_stmt *bind_mark(struct archive *archive, const char *text, const char *name,
			       s64 value)
{
	sqlite3_stmt *statement = SQL_BIND(&archive->file.sql, text, value);

	if (statement)
		sqlite3_bind_text(statement, 2, name, -1, SQLITE_TRANSIENT);
	return statement;
}

s64 archive__mark(struct archive *archive, const char *name)
{
	s64 value;

	sql__first(&archive->file.sql,
		   bind_mark(archive, "SELECT value FROM marks WHERE name = ?2", name, 0), &value,
		   1);
	sql__recover(&archive->file.sql);
	return value;
}

static void write_mark(struct archive *archive, const char *name, s64 value)
{
	sql__next(&archive->file.sql,
		  bind_mark(archive, "INSERT OR REPLACE INTO marks VALUES (?2, ?1)", name, value));
}

bool archive__set_mark(struct archive *archive, const char *name, s64 value, struct error *error)
{
	CLEANUP(uses__free) struct uses uses = archive__begin(archive);

	write_mark(archive, name, value);
	return archive__commit(archive, &uses) || archive_file__fail(&archive->file, error);
}

struct quota archive__quota(const struct archive *archive, struct quota quota, double scale)
{
	u64 most = MIN(archive->max_bytes / STORE_BYTES_FOR_A_CODE_ROW, MAX_CODE_ROWS);

	most = (u64)fmin((double)most, scale * quota.code_rows);
	quota.accesses = most * quota.accesses / quota.code_rows;
	quota.code_rows = most;
	return quota;
}

/* What a minute's quota is multiplied by. */
static double generosity(const struct archive *archive)
{
	double rows = (double)archive->max_bytes / LAVISH_BYTES_FOR_A_CODE_ROW;

	return archive->is_lavish ? fmax(rows / FRESH_CODE_ROWS, 1) : 1;
}

/* In quotas of a minute. */
static double earnings_of(const struct profile *window)
{
	return fmin(fmax((double)window->info.duration / NS_PER_SECOND / FRESH_SECONDS, 0.5),
		    MAX_BURST);
}

static struct quota quota_of(const struct archive *archive, const struct profile *window)
{
	double scale = fmin(earnings_of(window) + archive->credit, MAX_BURST);

	return archive__quota(archive, (struct quota){ FRESH_CODE_ROWS, FRESH_ACCESSES, false },
			      scale * generosity(archive));
}

void archive__recall(struct archive *archive, const struct profile *window, struct recall *recall)
{
	struct sql *sql = &archive->file.sql;
	CLEANUP(clerk__free) struct clerk clerk = clerk__new(sql, NULL, window);
	struct quota quota = quota_of(archive, window);

	*recall = (struct recall){};
	quota__find_fleeting(&quota, window, &recall->fleeting);
	SQL_RUN(sql, "BEGIN");
	clerk__recall(&clerk, recall);
	/* After a failure it knows nothing, and the append will say why. */
	sql__recover(sql);
}

void recall__free(struct recall *recall)
{
	vec_free(&recall->details);
	vec_free(&recall->has_code);
	vec_free(&recall->fleeting);
}

u64 archive__write(struct archive *archive, struct uses *uses, const struct profile *profile,
		   const vec_u8 *details, const struct window_slot *slot)
{
	struct sql *sql = &archive->file.sql;
	CLEANUP(clerk__free) struct clerk clerk = clerk__new(sql, uses, profile);
	u64 rows;

	clerk.details = details;
	clerk.from_store = !details;
	clerk.window = slot->id;
	clerk.code_allowance =
		(u64)fmin((double)archive->max_bytes / CODE_PART, CODE_BYTES * generosity(archive));
	rows = clerk__write(&clerk);
	SQL_RUN(sql,
		"UPDATE windows SET span = ?2, rolled_up = ?3, parts = ?4, row_count = ?5"
		" WHERE id = ?1",
		slot->id, (s64)slot->span, slot->tier, slot->parts, (s64)rows);
	return rows;
}

static struct profile *slim_copy(struct archive *archive, const struct profile *window,
				 const struct quota *quota)
{
	struct profile *copy = slim__borrow(window);
	CLEANUP(clerk__free) struct clerk clerk = clerk__new(&archive->file.sql, NULL, window);

	SQL_RUN(clerk.sql, "BEGIN");
	clerk__lend_names(&clerk, copy);
	sql__recover(clerk.sql);
	profile__slim(copy, quota);
	return copy;
}

static void watch_clock(struct archive *archive, const struct capture_info *info)
{
	struct clock_record *clock = &archive->clock;
	s64 offset = (s64)(info->start_time - info->clock_start);

	if (clock->last_end && info->clock_start && offset > clock->offset + (s64)NS_PER_SECOND) {
		clock->leaps += offset - clock->offset;
		clock->leapt_before = archive->stats.last_window;
	}
	clock->offset = offset;
	clock->last_end = info->start_time + info->duration;
}

/* From then on earlier releases refuse the store, so it waits for the first window with stacks. */
static bool admit_stacks(struct archive *archive)
{
	struct sql *sql = &archive->file.sql;
	CLEANUP(uses__free) struct uses uses = archive__begin(archive);

	if (!sql->result)
		sql__check(sql, schema__add_stacks(sql->db));
	if (!archive__commit(archive, &uses))
		return false;
	sql__learn_schema(sql);
	return true;
}

static bool write_window(struct archive *archive, const struct profile *window,
			 const vec_u8 *details)
{
	struct window_slot slot = { archive->stats.last_window + 1, window->info.duration,
				    TIER_FRESH, 1 };
	CLEANUP(uses__free) struct uses uses = archive__begin(archive);
	int rows = ROWS_FOR_A_CODE_ROW + (profile__has_stacks(window) ? ROWS_OF_STACKS : 0);
	double used = (double)archive__write(archive, &uses, window, details, &slot) /
		      (rows * FRESH_CODE_ROWS * generosity(archive));

	write_mark(archive, LAST_WINDOW, slot.id);
	if (!archive__commit(archive, &uses))
		return false;
	archive->stats.last_window = slot.id;
	archive->credit = fmin(fmax(archive->credit + earnings_of(window) - used, 0), MAX_CREDIT);
	watch_clock(archive, &window->info);
	return true;
}

static bool try_append(struct archive *archive, const struct profile *window, const vec_u8 *details)
{
	bool suits = (archive->file.sql.additions & ADDED_STACKS) || !profile__has_stacks(window);

	return (suits || admit_stacks(archive)) && write_window(archive, window, details);
}

/* Its pages then serve new windows. The finer tiers never give way to somebody else's files. */
static bool evict_an_old_hour(struct archive *archive)
{
	CLEANUP(uses__free) struct uses uses = archive__begin(archive);
	s64 id = SQL_RUN(uses.sql,
			 "SELECT id FROM windows WHERE rolled_up = ?1 ORDER BY start_time LIMIT 1",
			 TIER_HOURS);
	bool evicted;

	uses__delete_window(&uses, id);
	evicted = id && archive__commit(archive, &uses);
	archive->stats.evicted += evicted;
	sql__recover(uses.sql);
	return evicted;
}

bool archive__append(struct archive *archive, const struct profile *window, const vec_u8 *details,
		     struct error *error)
{
	CLEANUP(slim__give_back) struct profile *slimmed = NULL;
	struct quota quota = quota_of(archive, window);
	const vec_u8 no_details = {};

	if (!archive__check_log(archive, error) &&
	    archive__stats(archive).bytes > archive->max_bytes)
		return false;
	if (!quota__holds(&quota, window))
		slimmed = slim_copy(archive, window, &quota);
	for (int round = 0; !try_append(archive, slimmed ?: window, details ?: &no_details);
	     round++) {
		bool is_full = archive_file__is_full(&archive->file);

		archive_file__fail(&archive->file, error);
		if (!is_full || round > EVICTIONS_FOR_A_WINDOW ||
		    (round && !evict_an_old_hour(archive)))
			return false;
		archive_file__restart_log(&archive->file);
	}
	archive->stats.slimmed += slimmed != NULL;
	return true;
}
