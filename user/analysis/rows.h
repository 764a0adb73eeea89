/* The rows of some functions, found in one pass over the profile. */
#pragma once

#include "analysis/function.h"

/* Numbers of an event's rows. They are good until its rows change. */
struct event_rows {
	vec_u32 code, data, blocks;
	struct totals whole; /* the event's */
};

struct function_rows {
	struct function function;
	struct event_rows *events; /* NULL if it has none in any */
};

struct gathering {
	VEC(struct function_rows) functions;
	size_t event_count;
};

/* Fills in the rows of its `functions`, which are distinct. Filters are left to the caller. */
void gathering__fill(struct gathering *gathering, const struct profile *profile);
void gathering__free(struct gathering *gathering);
