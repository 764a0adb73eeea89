/*
 * Puts a grouping's entries in order, a little at a time, and those first that are wanted first.
 * It is a quicksort that keeps its unsorted stretches in a list.
 */
#pragma once

#include "hist/text_filter.h"

#define NO_RANK SIZE_MAX

struct stretch {
	size_t from, to;
};

struct ranking {
	const struct grouping *grouping;
	struct text_filter filter;
	size_t offered;		  /* how many entries have met the text filter and percent limit */
	VEC(struct ranked) items; /* those that passed */
	struct totals passed, unmatched;
	VEC(struct stretch) unsorted; /* in order */
	/* The stretch that is being split around its last item, if `to` is not 0. */
	struct stretch split;
	size_t before, seen; /* [from, before) come before that item, and [before, seen) after */
};

/* The grouping must be complete. */
void ranking__init(struct ranking *ranking, const struct grouping *grouping);
void ranking__free(struct ranking *ranking);

/*
 * These do a millisecond's work or so, and return true once there is none left. The first has to
 * be through before any other call.
 */
bool ranking__collect(struct ranking *ranking);
/* Works towards the order of some ranks. */
bool ranking__settle(struct ranking *ranking, struct stretch wanted);
/* Works towards an entry's rank, which is NO_RANK if it did not pass. */
bool ranking__locate(struct ranking *ranking, u32 entry, size_t *rank);

bool ranking__is_settled(const struct ranking *ranking, struct stretch wanted);
/* The rank must be settled. */
const struct entry *ranking__at(const struct ranking *ranking, size_t rank);
