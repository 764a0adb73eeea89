/* One event's rows, filtered, grouped and sorted for a view. */
#pragma once

#include "hist/view.h"

struct hist {
	const struct profile *profile;
	const struct event *event;
	struct layout layout;
	VEC(struct entry) entries; /* those within the limits first */
	size_t shown;

	struct totals all;   /* other samples included, and before any filter */
	struct totals whole; /* what overhead is a share of */
	struct totals other;
	struct totals kernel;
	struct totals filtered; /* rows that a filter removed */
	struct totals listed;	/* the first `shown` entries */
	struct totals omitted;	/* the rest */
};

/* `default_limit` holds unless the view has its own; 0 is no limit. */
struct hist hist__build(const struct profile *profile, const struct event *event,
			const struct view *view, bool for_programs, u64 default_limit);
void hist__free(struct hist *hist);

/* Some samples' percentage of the whole event. */
double hist__share(const struct hist *hist, const struct totals *totals);
