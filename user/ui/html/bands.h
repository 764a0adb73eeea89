/* The stretches of a sparse address space that an event's sampled accesses fall in. */
#pragma once

#include "hist/hist.h"

struct spot {
	u64 space;    /* positions in different ones have nothing to do with each other */
	u64 position; /* an address; in a variable or a shared file, an offset */
	double weight;
	const struct access *access;
};

/* Part of one variable or region, with no wide gap in it. */
struct band {
	const struct spot *spots; /* by position */
	size_t count;
	double weight;
};

struct bands {
	VEC(struct spot) spots;
	VEC(struct band) list; /* the heaviest first */
	double weight;
};

/* Of the accesses in the reservoir that pass the view's filters. */
struct bands bands__of(const struct profile *profile, const struct event *event,
		       const struct view *view);
void bands__free(struct bands *bands);

/* Whether positions in it are offsets, which mean the same in every process. */
static inline bool place__has_offsets(const struct place *place)
{
	return place->variable || place->key.inode;
}
