/* The sample types of a pprof file, and a sample's value for each. */
#pragma once

#include "export/pprof_file.h"

enum quantity {
	QUANTITY_SAMPLES,
	QUANTITY_PERIOD,
	QUANTITY_WEIGHT,
	QUANTITY_LATENCY,
};

/* Only the count of samples spans events: the periods of two would not add up to anything. */
struct sample_type {
	const struct event *event; /* NULL for all */
	enum quantity quantity;
	s64 name;
	s64 unit;
};

/* All zeros is an empty one. */
struct pprof_types {
	VEC(struct sample_type) list;
	VEC(s64) values;
};

static inline s64 pprof__clamped(u64 value)
{
	return (s64)MIN(value, (u64)INT64_MAX);
}

/* They follow from the events alone, so that pprof can merge and compare two runs. */
void pprof_types__write(struct pprof_types *types, struct pprof_file *file);
/* One more type, which counts the samples of all events. */
void pprof_types__add_count(struct pprof_types *types, struct pprof_file *file, const char *name);
/* Gives a sample its values, which last until the next call. */
void pprof_types__fill(struct pprof_types *types, const struct event *event,
		       const struct totals *totals, Pprof__Sample *sample);
/* The one that a viewer opens with: the first that has samples. NULL if there is no event. */
const struct event *pprof_types__main_event(const struct profile *profile);
void pprof_types__free(struct pprof_types *types);
