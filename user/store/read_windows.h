/* Which windows a store has, and which of them a range means. */
#pragma once

#include "base/moment.h"
#include "store/schema.h"

/* Rows by their ids, both included. */
struct id_range {
	s64 first, last;
};

#define ALL_IDS ((struct id_range){ INT64_MIN, INT64_MAX })

/* Starts a statement anew, with these as its first two parameters. */
static inline void id_range__bind(struct id_range range, sqlite3_stmt *select)
{
	sqlite3_reset(select);
	sqlite3_bind_int64(select, 1, range.first);
	sqlite3_bind_int64(select, 2, range.last);
}

struct window {
	s64 id;
	u64 start, end; /* in nanoseconds since 1970; the start is 0 if unknown */
	u64 duration;	/* less than that if it has gaps inside */
	bool rolled_up;
	s64 row_count; /* in all of its extents */
};
typedef VEC(struct window) vec_window;

/* Whether a daemon wrote it. */
bool store__is_archive(sqlite3 *db);
/* Adds those with these ids, in order. */
bool windows__scan(sqlite3 *db, const char *path, struct id_range ids, vec_window *windows,
		   struct error *error);
/* Adds at least one of `all`, in their order, or fails with NO_WINDOWS_PHRASE. */
bool windows__choose(const vec_window *all, struct wall_range range, const char *path,
		     vec_window *chosen, struct error *error);
/* A copy that is sorted by start. */
vec_window windows__by_time(const vec_window *windows);
struct time_span windows__span(const vec_window *windows);
