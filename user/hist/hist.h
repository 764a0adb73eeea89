/* One event's rows, filtered, grouped and sorted for a view. */
#pragma once

#include "hist/view.h"

struct hist {
	const struct profile *profile;
	const struct event *event;
	struct layout layout;
	VEC(struct entry) entries; /* those within the limits first, and only they in order */
	size_t shown;
	bool has_folds;			      /* its profile has folded locations */
	struct code_row *other_rows;	      /* for a grouper: what row__is_other() holds for */
	VEC(struct latency *) latency_blocks; /* of the entries' histograms */
	size_t spare_latencies;		      /* in the last block */
	/* If a column needs footprints: the id of each reservoir access's entry, or NO_ID. */
	u32 *entry_of_access;
	VEC(struct footprint) footprints; /* that the entries point to */
	/* If the view shows callers, each entry's rows as a list; see hist__strands(). */
	vec_u32 last_rows; /* by the entry's id */
	u32 *earlier_rows; /* by row; NO_ID ends a list */

	struct totals all;   /* other samples included, and before any filter */
	struct totals whole; /* what overhead is a share of */
	struct totals other;
	struct totals kernel;
	struct totals major_faults;
	struct totals filtered; /* rows that a filter removed */
	struct totals listed;	/* the first `shown` entries */
	struct totals omitted;	/* the rest */
};

/* `default_limit` holds unless the view has its own; 0 is no limit. */
struct hist hist__build(const struct profile *profile, const struct event *event,
			const struct view *view, bool for_programs, u64 default_limit);

/* A grouping that no list of keys describes, such as by call stack. */
struct grouper {
	struct identity (*identify)(void *context, const struct row *row);
	void *context;
	u32 flags; /* enum column_flag: what it reads */
};

/*
 * Groups by `grouper` instead of the view's keys, with no default limit. Other samples are rows too
 * where overhead is a share of them, so the entries add up to 100%.
 */
struct hist hist__build_with(const struct profile *profile, const struct event *event,
			     const struct view *view, const struct grouper *grouper);

#define OTHER_ROW_NAME "[other]"

/* Such a row has a context, but no location and no data. */
static inline bool row__is_other(const struct row *row)
{
	return row->code->key.location == NO_ID;
}

/* A data row or a code row, by its number. */
static inline struct row hist__row(const struct hist *hist, u32 id, bool of_data)
{
	struct row row = { .profile = hist->profile, .event = hist->event };

	if (of_data) {
		row.data = table__at(&hist->event->data_rows, id);
		id = row.data->key.code_row;
	}
	row.code = event__code_row(hist->event, id);
	return row;
}

static inline bool hist__has_callers(const struct hist *hist)
{
	return hist->earlier_rows;
}

void hist__free(struct hist *hist);

/* Whether a row passes a view's filters and zooms; a zoom into data only if it has `data`. */
bool hist__accepts(const struct view *view, const struct row *row);
/* Some samples' percentage of the whole event. */
double hist__share(const struct hist *hist, const struct totals *totals);

/* Whether it stands for many of what a key tells apart, which a daemon's store has folded. */
bool hist__is_remainder(const struct hist *hist, const struct entry *entry);

/* What entries are ranked by. A remainder is made of the coldest, so it follows all others. */
static inline double hist__standing(const struct hist *hist, const struct entry *entry)
{
	return hist->has_folds && hist__is_remainder(hist, entry) ? entry->overhead - 200
								  : entry->overhead;
}

/* Of all the event's samples. */
static inline double hist__mean_period(const struct hist *hist)
{
	return totals__mean_period(&hist->all);
}
