/*
 * Pyroscope makes a series of each set of labels, and limits their number. This chooses the
 * containers that have labels, and keeps to its choice from one window to the next.
 */
#pragma once

#include "profile/profile.h"

/* Few enough that one sample for each series is always within Pyroscope's limits. */
#define MAX_LABELLED_CONTAINERS 500

struct labelled_container {
	u64 hash;
	u64 last_seen; /* the start of a window */
};

struct pprof_series {
	size_t limit;
	VEC(struct labelled_container) labelled;
};

/* Containers that have been silent for long give up their places, to this window's busiest. */
void pprof_series__admit(struct pprof_series *series, const struct profile *window);
bool pprof_series__has(const struct pprof_series *series, const struct container *container);
void pprof_series__free(struct pprof_series *series);
