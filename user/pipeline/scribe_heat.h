/* How much of a window each of its locations has. */
#pragma once

#include "profile/profile.h"

struct heat {
	u64 samples;
	double share; /* summed over the events */
	u64 calls;    /* the samples that have it in their stacks, once for each time */
	bool is_exact;
};

/* A new array, by location. */
struct heat *heats__of(const struct profile *profile);
bool heat__is_hot(const struct heat *heat);
