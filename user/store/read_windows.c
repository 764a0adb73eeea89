#include "store/read_windows.h"

#include "profile/span.h"
#include "store/open.h"
#include "store/store.h"

bool store__is_archive(sqlite3 *db)
{
	return sqlite3_table_column_metadata(db, "main", "extents", "first_id", NULL, NULL, NULL,
					     NULL, NULL) == SQLITE_OK &&
	       sqlite3_table_column_metadata(db, "main", "windows", "rolled_up", NULL, NULL, NULL,
					     NULL, NULL) == SQLITE_OK;
}

bool windows__scan(sqlite3 *db, const char *path, struct id_range ids, vec_window *windows,
		   struct error *error)
{
	CLEANUP(cleanup_statement) sqlite3_stmt *select = NULL;
	size_t known = windows->len;
	char sql[160];
	int result;

	snprintf(sql, sizeof(sql),
		 "SELECT id, start_time, duration, %s FROM windows "
		 "WHERE rowid BETWEEN ? AND ? ORDER BY rowid",
		 store__is_archive(db) ? "span, rolled_up, row_count" : "duration, 0, 0");
	if (sqlite3_prepare_v2(db, sql, -1, &select, NULL))
		return store__fail_reading(path, db, error);
	id_range__bind(ids, select);
	while ((result = sqlite3_step(select)) == SQLITE_ROW) {
		s64 id = sqlite3_column_int64(select, 0), start = sqlite3_column_int64(select, 1);
		s64 duration = sqlite3_column_int64(select, 2);
		s64 span = MAX(sqlite3_column_int64(select, 3), duration), end;

		if (start < 0 || duration < 0 || __builtin_add_overflow(start, span, &end))
			return store__fail_damaged(path, error,
						   "row %" PRId64 " of windows has a bad time", id);
		if (windows->len > known && id <= windows->items[windows->len - 1].id)
			return store__fail_damaged(
				path, error, "row %" PRId64 " of windows is out of order", id);
		vec_push(windows, (struct window){ id, start, end, duration,
						   sqlite3_column_int64(select, 4) != 0,
						   sqlite3_column_int64(select, 5) });
	}
	return result == SQLITE_DONE || store__fail_reading(path, db, error);
}

static bool has_middle_in(const struct window *window, struct wall_range range)
{
	u64 middle = window->start + (window->end - window->start) / 2;

	return middle >= range.since && middle < wall_range__end(range);
}

static bool overlaps(const struct window *window, struct wall_range range)
{
	return MAX(window->start, range.since) < MIN(window->end, wall_range__end(range));
}

static bool fail_empty(const vec_window *all, struct wall_range range, const char *path,
		       struct error *error)
{
	struct time_span span = windows__span(all);
	struct wall_range gap = { 0, span.end };

	if (!all->len)
		return fail(error,
			    NO_WINDOWS_PHRASE " yet: %s has no window (the daemon adds one at the "
					      "end of each --interval)",
			    path);
	vec_for_each(window, all) {
		if (window->end <= range.since)
			gap.since = MAX(gap.since, window->end);
		else
			gap.until = MIN(gap.until, window->start);
	}
	if (!gap.since || gap.since >= gap.until)
		return fail(error, NO_WINDOWS_PHRASE " in that range (%s): %s covers %s",
			    wall_range__text(range).text, path,
			    wall_range__text(time_span__range(&span)).text);
	return fail(error, NO_WINDOWS_PHRASE " in that range (%s): %s covers %s, but not %s",
		    wall_range__text(range).text, path,
		    wall_range__text(time_span__range(&span)).text, wall_range__text(gap).text);
}

bool windows__choose(const vec_window *all, struct wall_range range, const char *path,
		     vec_window *chosen, struct error *error)
{
	vec_for_each(window, all) {
		if (!window->start && !wall_range__is_all(range))
			return fail(error,
				    "%s does not say when it was recorded (leave out the range)",
				    path);
		if (has_middle_in(window, range))
			vec_push(chosen, *window);
	}
	if (chosen->len)
		return true;
	vec_for_each(window, all) {
		if (overlaps(window, range))
			vec_push(chosen, *window);
	}
	return chosen->len || fail_empty(all, range, path, error);
}

static int compare_starts(const void *left, const void *right)
{
	const struct window *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(a->id, b->id);
}

vec_window windows__by_time(const vec_window *windows)
{
	vec_window sorted = {};

	vec_splice(&sorted, 0, 0, windows->items, windows->len);
	vec_sort(&sorted, compare_starts);
	return sorted;
}

static bool count_gap(struct time_span *span, u64 length)
{
	if (length < LEAST_GAP)
		return false;
	span->gaps++;
	span->gap_time += length;
	return true;
}

struct time_span windows__span(const vec_window *windows)
{
	AUTO_VEC vec_window sorted = windows__by_time(windows);
	struct time_span span = { .windows = sorted.len };

	if (sorted.len)
		span.start = span.end = sorted.items->start;
	vec_for_each(window, &sorted) {
		u64 gap = window->start - MIN(window->start, span.end);

		if (count_gap(&span, gap) && gap > span.gap_end - span.gap_start) {
			span.gap_start = span.end;
			span.gap_end = window->start;
		}
		count_gap(&span, window->end - window->start - window->duration);
		span.end = MAX(span.end, window->end);
		span.rolled_up += window->rolled_up;
	}
	return span;
}
