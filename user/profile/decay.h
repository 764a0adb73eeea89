/*
 * A profile of the recent past. Each window of a run is kept apart and thinned as it ages, and the
 * profile is their sum, so that it recovers from a burst that coarsened rows or filled a reservoir.
 */
#pragma once

#include "base/units.h"
#include "profile/carry.h"

/* The share of the samples that survives a second. */
#define DECAY_SURVIVAL 0.75
/* By then, 1 sample in 5,600 is left. */
#define DECAY_HORIZON (30 * NS_PER_SECOND)
/* In a profile with fewer contexts, no number is ever reused. */
#define DECAY_STABLE_CONTEXTS 4096
/* Nor is a frame dropped until so many have come since the last time. */
#define DECAY_SPARE_FRAMES 32768

struct decay {
	struct carrier carrier;
	VEC(struct aged_window) windows; /* from the oldest */
	struct profile *latest;		 /* for its description and notes */
	u64 seed;
	u32 shown_frames; /* the profile's rows have only the first so many */
	u32 kept_frames;  /* when frames were last dropped */
};

/* `profile` is new. */
void decay__init(struct decay *decay, struct profile *profile, u64 seed);
void decay__free(struct decay *decay);
/*
 * Ages all samples by the window's duration, and takes the window. Of the profile, only the side
 * tables change: they grow, or reuse a context, image or frame that none of its rows has.
 */
void decay__add(struct decay *decay, struct profile *window);
/*
 * Replaces the profile's events, description and notes by those of now. Its duration is thinned
 * like its samples, so rates stay right. Stacks may get new numbers. Some window must have been
 * added.
 */
void decay__show(struct decay *decay);
