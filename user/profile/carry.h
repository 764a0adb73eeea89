/*
 * Copies events between the profiles of one run, with only those entries of the side tables that
 * their rows need. Unlike in a merge, equal keys are known to mean the same, and files stay at
 * hand.
 */
#pragma once

#include "profile/profile.h"

/* The entries of a table that no row needs, and whose numbers can be given out again. */
struct vacancies {
	vec_u8 free; /* by number */
	u32 next;
};

struct carrier {
	struct profile *into;
	struct table images; /* the keys of its images, by number */
	struct vacancies vacant_images, vacant_contexts;
};

/* `into` is new, and gets its images and contexts from the carrier alone. */
struct carrier carrier__to(struct profile *into);
void carrier__free(struct carrier *carrier);
/* Adds the events of `from` to those of `into`. */
void carrier__carry(struct carrier *carrier, const struct profile *from);

/* Gives up all contexts and images for reuse. Before the next carry, keep those that are needed. */
void carrier__vacate(struct carrier *carrier);
void carrier__keep(struct carrier *carrier, const struct event *event);

/* A new profile with the same rows and notes, and nothing that they do not need. */
struct profile *profile__compact_copy(const struct profile *from);
