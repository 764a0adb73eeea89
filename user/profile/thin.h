/* Takes samples out of an event at random, as if it had been sampled for a shorter time. */
#pragma once

#include "profile/profile.h"

/* `share` of a count, rounded up or down at random so that it is right on average. */
u64 thin__count(u64 count, double share, u64 *seed);
/*
 * Keeps `share`, from 0 to 1, of every row and counter. A row that is left with no sample goes,
 * so rows get new numbers. All sums that agreed still do.
 */
void thin__event(struct event *event, double share, u64 *seed);
