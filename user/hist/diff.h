/* Two profiles side by side: their events paired, and their rows matched by name and judged. */
#pragma once

#include "hist/diff_names.h"
#include "hist/diff_options.h"
#include "hist/diff_stats.h"
#include "hist/hist.h"

/* What is known of the work that the two runs did. */
enum basis {
	BASIS_UNKNOWN,
	BASIS_OPERATIONS,
	BASIS_COMMAND, /* each ran a command to its end */
	BASIS_SECONDS, /* each is a window of a longer run */
};

struct diff_row {
	struct entry entries[SIDES]; /* a side that lacks the row has no samples */
	struct amount amounts[SIDES];
	struct amount judged[SIDES]; /* with what it may have lost to a daemon's quotas */
	enum change change;
	bool is_vague; /* it holds samples that lost a key to those quotas, so it gets no verdict */
	bool by_cost;  /* its verdict is on its cost, and not on its share */
	double size;   /* of the change: its growth if by_cost, else points of share */
	bool is_other; /* the samples at no memory access; it has no keys */
	bool is_driver; /* it grew the most, in a total that is worse */
	u32 id;
};

struct diff_event {
	const struct diff *diff;
	struct hist sides[SIDES]; /* for their sums: they hold no entries */
	struct layout layout;
	struct trial trial;
	VEC(struct diff_row) rows; /* those within the limits first */
	size_t shown;
	struct diff_row total; /* of all that the filters keep; it has no keys */
	bool judges_total;
	double least_total_ratio; /* as in struct trial */
	const char *unit;	  /* of costs */
};

struct diff {
	const struct profile *profiles[SIDES];
	const struct view *view;
	struct diff_options options;
	enum basis basis;
	struct rename rename;
	VEC(struct diff_event) events;
	vec_string notes;    /* sentences on how the two were matched */
	vec_string warnings; /* and on what could not be compared */
};

/*
 * NULL if no events pair. It keeps pointers to the profiles and the view. `default_limit` holds
 * unless the view has its own; 0 is no limit.
 */
struct diff *diff__new(const struct profile *old, const struct profile *new,
		       const struct view *view, const struct diff_options *options,
		       u64 default_limit, struct error *error);
void diff__free(struct diff **pointer);

void diff_row__format_key(const struct diff_event *event, const struct diff_row *row,
			  const struct column *key, struct cell *cell);

/* Ranges can differ a lot in length, so people get their costs per second. */
static inline bool diff__is_of_ranges(const struct diff *diff)
{
	return diff->basis == BASIS_SECONDS && (diff->profiles[SIDE_OLD]->info.span.windows ||
						diff->profiles[SIDE_NEW]->info.span.windows);
}

static inline double diff_row__delta(const struct diff_row *row)
{
	return row->entries[SIDE_NEW].overhead - row->entries[SIDE_OLD].overhead;
}

static inline const struct event *diff_event__side(const struct diff_event *event, enum side side)
{
	return event->sides[side].event;
}

static inline const char *side__name(enum side side)
{
	return side == SIDE_OLD ? "old" : "new";
}
