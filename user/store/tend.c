/* Each call does one transaction: it expires, rolls up, evicts or gives back pages. */
#include <math.h>

#include "base/units.h"
#include "profile/event.h"
#include "store/archive_state.h"
#include "store/read.h"

#define HOUR (3600 * NS_PER_SECOND)
/* What one step may take on, beyond its first window. They bound its memory. */
#define STEP_ROWS 48000
#define STEP_WINDOWS 256
#define STEP_PAGES 512
/* Less than this between two windows' clocks is no step. */
#define CLOCK_SLACK NS_PER_SECOND
#define MAX_NOTES 12
/* When the store is full, a tier that has over one row in so many is rolled up early. */
#define CROWDING_PART 3
/* The tiers' quotas fill two thirds of this in 90 days. They follow max_bytes, within bounds. */
#define USUAL_BYTES 0x1p31
#define LEAST_SCALE 0.4
#define MOST_SCALE 16.0
#define RETRY_AFTER (24 * HOUR)

struct tier {
	u32 from, to; /* the second is also the seconds of its slots */
	u64 age;      /* of the end of a slot, when it is due */
	struct quota quota;
};

static const struct tier tiers[] = {
	{ TIER_FRESH, TIER_MINUTES, HOUR, { 4500, 500, true } },
	{ TIER_MINUTES, TIER_HOURS, 3 * HOUR, { 6500, 1500, true } },
};

/* The windows that become one. */
struct group {
	vec_u64 ids;
	struct window_slot slot;
	u64 start_time;
};

enum {
	PART_ID,
	PART_START,
	PART_SPAN,
	PART_TIER,
	PART_PARTS,
	PART_ROWS,
	PART_JOINS,
	PART_COLUMNS
};

/* The neighbours of window ?1, and whether each could be in one window with it. */
#define NEIGHBOURS(condition)                                                                  \
	"SELECT w.id, w.start_time, w.span, w.rolled_up, w.parts, w.row_count,"                \
	" w.start_time / ?2 = a.start_time / ?2"                                               \
	" AND (w.boot_id, w.host, w.target) IS (a.boot_id, a.host, a.target)"                  \
	" AND coalesce(abs(w.start_time - w.clock_start - a.start_time + a.clock_start) < ?3," \
	"  w.clock_start IS a.clock_start)"                                                    \
	" AND (SELECT group_concat(name) FROM events WHERE window_id = w.id)"                  \
	"  IS (SELECT group_concat(name) FROM events WHERE window_id = a.id)"                  \
	" FROM windows a, windows w WHERE a.id = ?1 AND " condition " LIMIT 1"

static bool follows(const s64 part[PART_COLUMNS], u64 end)
{
	return (u64)part[PART_START] + CLOCK_SLACK >= end;
}

static void add_part(struct group *group, const s64 part[PART_COLUMNS])
{
	if (!group->ids.len) {
		group->slot.id = part[PART_ID];
		group->start_time = part[PART_START];
	}
	vec_push(&group->ids, part[PART_ID]);
	group->slot.span =
		MAX(group->slot.span + group->start_time, (u64)part[PART_START] + part[PART_SPAN]) -
		group->start_time;
	group->slot.parts += part[PART_PARTS];
}

/* From `first` on, up to `most` windows; and before them, what an earlier step made of the slot. */
static void gather(struct sql *sql, const struct tier *tier, s64 first, u64 most,
		   struct group *group)
{
	s64 unit = tier->to * (s64)NS_PER_SECOND, part[PART_COLUMNS], before[PART_COLUMNS], rows;
	const char *next = NEIGHBOURS("w.id >= ?4 ORDER BY w.id");

	sql__first(sql, SQL_BIND(sql, next, first, unit, CLOCK_SLACK, first), part, PART_COLUMNS);
	sql__first(
		sql,
		SQL_BIND(sql, NEIGHBOURS("w.id < ?1 ORDER BY w.id DESC"), first, unit, CLOCK_SLACK),
		before, PART_COLUMNS);
	if (before[PART_JOINS] && before[PART_TIER] == tier->to &&
	    follows(part, before[PART_START] + before[PART_SPAN]))
		add_part(group, before);
	rows = group->ids.len ? before[PART_ROWS] : 0;
	do {
		add_part(group, part);
		rows += part[PART_ROWS];
		sql__first(sql, SQL_BIND(sql, next, first, unit, CLOCK_SLACK, part[PART_ID] + 1),
			   part, PART_COLUMNS);
	} while (--most && part[PART_JOINS] && part[PART_TIER] == tier->from &&
		 follows(part, group->start_time + group->slot.span) &&
		 rows + part[PART_ROWS] <= STEP_ROWS);
}

static bool roll_up(struct archive *archive, const struct tier *tier, s64 first, u64 most,
		    struct error *error)
{
	CLEANUP(uses__free) struct uses uses = archive__begin(archive);
	double scale =
		fmin(fmax((double)archive->max_bytes / USUAL_BYTES, LEAST_SCALE), MOST_SCALE);
	struct quota quota = archive__quota(archive, tier->quota, scale);
	CLEANUP(profile__free) struct profile *sum = NULL;
	struct group group = { .slot.tier = tier->to };
	AUTO_VEC vec_u64 ids = {};

	gather(uses.sql, tier, first, MIN(most, STEP_WINDOWS), &group);
	ids = group.ids;
	if (uses.sql->result)
		return archive_file__fail(&archive->file, error);
	sum = store__read_windows(uses.sql->db, archive->file.path, &ids,
				  (struct summing){ .is_bare = true }, error);
	if (!sum) {
		archive->skipped_until[tier - tiers] = group.start_time + group.slot.span;
		sql__recover(uses.sql);
		return false;
	}
	sum->info.notes.len = MIN(sum->info.notes.len, MAX_NOTES);
	profile__slim(sum, &quota);
	vec_for_each(id, &ids)
		uses__delete_window(&uses, (s64)*id);
	archive__write(archive, &uses, sum, NULL, &group.slot);
	if (!archive__commit(archive, &uses))
		return archive_file__fail(&archive->file, error);
	archive->stats.rolled_up += ids.len - ((s64)ids.items[0] != first);
	return true;
}

static s64 first_due(struct archive *archive, const struct tier *tier, u64 now)
{
	u64 unit = tier->to * NS_PER_SECOND;

	return SQL_RUN(&archive->file.sql,
		       "SELECT id FROM windows WHERE rolled_up = ?1 AND start_time < ?2"
		       " AND start_time >= ?3 ORDER BY start_time LIMIT 1",
		       tier->from, (s64)((now - MIN(now, tier->age)) / unit * unit),
		       (s64)archive->skipped_until[tier - tiers]);
}

/* A clock that leapt ahead has made no window older. It may have, since the last one ended. */
static s64 first_expired(struct archive *archive, u64 retain, u64 now)
{
	const struct clock_record *clock = &archive->clock;

	if (clock->last_end)
		now = MIN(now, clock->last_end + 2 * HOUR);
	return SQL_RUN(&archive->file.sql,
		       "SELECT id FROM windows WHERE start_time <= ?1"
		       " AND start_time + span + iif(id < ?2, ?3, 0) <= ?1"
		       " ORDER BY start_time LIMIT 1",
		       (s64)(now - MIN(now, retain)), clock->leapt_before, (s64)clock->leaps);
}

static s64 rows_of(struct sql *sql, s64 window)
{
	return SQL_RUN(sql, "SELECT row_count FROM windows WHERE id = ?1", window);
}

static bool expire(struct archive *archive, u64 retain, u64 now, struct error *error)
{
	CLEANUP(uses__free) struct uses uses = archive__begin(archive);
	/* The log must hold what a step changes. */
	s64 rows = (s64)MIN(archive__headroom(archive) / 256, STEP_ROWS), id;
	u32 count = 0;

	for (; count < STEP_WINDOWS && rows > 0 && (id = first_expired(archive, retain, now));
	     count++) {
		rows -= rows_of(uses.sql, id);
		uses__delete_window(&uses, id);
	}
	if (!archive__commit(archive, &uses))
		return archive_file__fail(&archive->file, error);
	archive->stats.expired += count;
	return true;
}

static bool evict(struct archive *archive, struct error *error)
{
	CLEANUP(uses__free) struct uses uses = archive__begin(archive);

	uses__delete_window(&uses, SQL_RUN(uses.sql, "SELECT min(id) FROM windows"));
	if (!archive__commit(archive, &uses))
		return archive_file__fail(&archive->file, error);
	archive->stats.evicted++;
	return true;
}

/* A store that has reached its size stays full, so only a tier that crowds it loses its turn. */
static bool make_room(struct archive *archive, struct error *error)
{
	struct sql *sql = &archive->file.sql;
	s64 all = SQL_RUN(sql, "SELECT sum(row_count) FROM windows"), found[3];

	array_for_each(tier, tiers) {
		sql__first(sql,
			   SQL_BIND(sql,
				    "SELECT min(id), count(*), sum(row_count) FROM windows"
				    " WHERE rolled_up = ?1 AND start_time >= ?2",
				    tier->from, (s64)archive->skipped_until[tier - tiers]),
			   found, 3);
		if (found[1] > 1 && found[2] * CROWDING_PART > all &&
		    roll_up(archive, tier, found[0], found[1] / 2, error))
			return true;
	}
	return evict(archive, error);
}

static bool shrink(struct archive *archive, u64 pages, struct error *error)
{
	struct archive_file *file = &archive->file;
	CLEANUP(uses__free) struct uses uses = archive__begin(archive);
	char text[64];

	pages = MIN(pages, MIN(archive__headroom(archive) / 8 / file->page_bytes + 1, STEP_PAGES));
	snprintf(text, sizeof(text), "PRAGMA incremental_vacuum(%" PRIu64 ")", pages);
	sql__exec(uses.sql, text);
	if (!archive__commit(archive, &uses))
		return archive_file__fail(file, error);
	archive_file__restart_log(file);
	return true;
}

/* Free pages are used again, so they stay unless they are too many. */
static bool fit(struct archive *archive, bool *more, struct error *error)
{
	struct sql *sql = &archive->file.sql;
	u64 pages = SQL_RUN(sql, "PRAGMA page_count"),
	    unused = SQL_RUN(sql, "PRAGMA freelist_count");
	u64 most = (archive->max_bytes - archive__headroom(archive)) /
		   MAX(archive->file.page_bytes, 1);
	bool can_shrink = unused && SQL_RUN(sql, "PRAGMA auto_vacuum");

	if (sql->result)
		return archive_file__fail(&archive->file, error);
	if (pages - unused > most && archive->stats.windows > 1)
		return make_room(archive, error);
	if (can_shrink && pages > most)
		return shrink(archive, pages - most, error);
	if (can_shrink && unused > pages / 8 + STEP_PAGES)
		return shrink(archive, unused, error);
	*more = false;
	return true;
}

static bool step(struct archive *archive, u64 retain, u64 now, bool *more, struct error *error)
{
	if (first_expired(archive, retain, now))
		return expire(archive, retain, now, error);
	array_for_each(tier, tiers) {
		s64 first = first_due(archive, tier, now);
		u64 skipped = archive->skipped_until[tier - tiers];

		if (!first)
			continue;
		if (roll_up(archive, tier, first, STEP_WINDOWS, error))
			return true;
		/* The size holds all the same. An error that will come again can wait for that. */
		return fit(archive, more, &(struct error){}) && *more &&
		       archive->skipped_until[tier - tiers] == skipped;
	}
	return fit(archive, more, error);
}

bool archive__tend(struct archive *archive, const struct retention *retention, u64 now, bool *more,
		   struct error *error)
{
	bool done;

	archive->max_bytes = MIN(retention->max_bytes, INT64_MAX) ?: INT64_MAX;
	archive->is_lavish = retention->is_lavish;
	if (now >= archive->retry_time) {
		memset(archive->skipped_until, 0, sizeof(archive->skipped_until));
		archive->retry_time = now + RETRY_AFTER;
	}
	*more = true;
	/* Whatever it did would add to a log that cannot be emptied. */
	done = archive__check_log(archive, error) &&
	       step(archive, retention->retain ?: UINT64_MAX, now, more, error);
	*more &= done;
	return done;
}
