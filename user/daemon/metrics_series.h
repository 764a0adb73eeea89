/* Sums of samples by container, event, op and level, of which there is a bounded number. */
#pragma once

#include "base/units.h"
#include "profile/profile.h"

#define MAX_CONTAINERS 250
#define MAX_SERIES 2000
/* What finds no place is summed under this container, which has so many series and one more. */
#define REST_LABEL "[rest]"
#define MAX_REST_SERIES 100
/* A container gives up its place after so long without a sample. */
#define CONTAINER_EXPIRY (1800 * NS_PER_SECOND)

struct series {
	char *labels; /* event, op and level */
	struct totals totals;
	bool counts_time, has_weights;
};

struct series_group {
	char *labels; /* the container's; empty for what runs outside any */
	VEC(struct series) series;
	u64 last_seen;
};

struct series_set {
	VEC(struct series_group) groups;
	struct series_group rest;
	u32 series_count; /* of the groups */
	u64 clock;	  /* the durations of all windows */
};

void series_set__add(struct series_set *set, const struct profile *window);
/* Writes the metrics that have these labels. */
void series_set__write(const struct series_set *set, FILE *out);
void series_set__free(struct series_set *set);
