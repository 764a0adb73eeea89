/*
 * A window at ten times the rate has ten times the accesses for the same CPU time. So priorities
 * are scaled by each window's period, and the joint reservoir is what one run at the mean period
 * would have left.
 */
#include <math.h>

#include "store/reader.h"

/* The thinnest windows, with up to this share of an event's count, do not set the density. */
#define NEGLIGIBLE_SHARE 0.05

/* Its accesses for each unit of the count, times UINT32_MAX. */
static double density(const struct thinning *event)
{
	return event->limit / thinning__mean_period(event);
}

static int compare_events(const void *left, const void *right)
{
	const struct thinning *a = left, *b = right;

	return strcmp(a->name, b->name) ?: COMPARE(density(a), density(b));
}

static bool add_events(struct reader *reader, sqlite3_stmt *select)
{
	int result;

	while ((result = sqlite3_step(select)) == SQLITE_ROW) {
		s64 id = sqlite3_column_int64(select, 0);
		struct thinning *event = table__intern(&reader->thinnings, &id);

		event->name = profile__string(reader->profile,
					      (const char *)sqlite3_column_text(select, 1) ?: "");
		event->limit = (u32)sqlite3_column_int64(select, 2);
		event->weighted_period = sqlite3_column_int64(select, 3);
		event->period_ratio = 1;
	}
	return result == SQLITE_DONE || reader__fail(reader);
}

static bool add_code_rows(struct reader *reader, sqlite3_stmt *select)
{
	int result;

	while ((result = sqlite3_step(select)) == SQLITE_ROW) {
		s64 id = sqlite3_column_int64(select, 1);
		struct thinning *event = table__find(&reader->thinnings, &id);

		if (!event)
			continue;
		event->samples += sqlite3_column_int64(select, 2);
		event->period += sqlite3_column_int64(select, 3);
	}
	return result == SQLITE_DONE || reader__fail(reader);
}

static bool survey(struct reader *reader, enum table_id id, const char *columns,
		   bool (*add)(struct reader *, sqlite3_stmt *))
{
	CLEANUP(cleanup_statement) sqlite3_stmt *select = NULL;
	struct id_range extent;

	if (!reader__prepare(reader, id, columns, &select))
		return false;
	vec_for_each(window, reader->chosen) {
		if (!reader__find_extent(reader, window->id, id, &extent))
			return false;
		id_range__bind(extent, select);
		if (!add(reader, select))
			return false;
	}
	return true;
}

/* For the windows of one event, with the thinnest first. */
static void plan(struct reader *reader, const struct thinning *events, size_t count)
{
	struct thinning all = {};
	double passed = 0, limit = UINT32_MAX;
	u64 without_accesses = 0;

	for (size_t i = 0; i < count; i++) {
		all.samples += events[i].samples;
		all.period += events[i].period;
		without_accesses += events[i].limit ? 0 : events[i].period;
	}
	for (size_t i = 0; i < count; i++) {
		passed += events[i].limit ? (double)events[i].period : 0;
		if (passed > NEGLIGIBLE_SHARE * (double)(all.period - without_accesses)) {
			limit = fmin(limit,
				     round(density(&events[i]) * thinning__mean_period(&all)));
			break;
		}
	}
	for (size_t i = 0; i < count; i++) {
		struct thinning *event = table__find(&reader->thinnings, &events[i].key);

		event->period_ratio = thinning__mean_period(event) / thinning__mean_period(&all);
		event->limit = all.period && without_accesses == all.period ? 0 : (u32)limit;
	}
	if ((double)without_accesses > NEGLIGIBLE_SHARE * (double)all.period)
		profile__note(reader->profile,
			      "Windows with %.0f%% of '%s' keep no single accesses, so footprints, "
			      "sharing and findings do not see them.",
			      100 * (double)without_accesses / (double)all.period, events->name);
}

bool reader__plan_thinning(struct reader *reader)
{
	AUTO_VEC VEC(struct thinning) events = {};

	if (!survey(reader, TABLE_EVENTS, ", name, priority_limit, weighted_period", add_events) ||
	    !survey(reader, TABLE_CODE_ROWS, ", event_id, samples, period", add_code_rows))
		return false;
	if (!reader->sums_windows)
		return true;
	table_for_each(struct thinning, event, &reader->thinnings)
		vec_push(&events, *event);
	vec_sort(&events, compare_events);
	for (size_t first = 0, end = 0; first < events.len; first = end) {
		while (end < events.len && events.items[end].name == events.items[first].name)
			end++;
		plan(reader, &events.items[first], end - first);
	}
	return true;
}
