/*
 * Nearly every page fault has an address of its own, and faults can come a million a second. A run
 * with so many keeps fewer addresses, so that its cost follows instructions and not samples.
 */
#pragma once

#include "collect/options.h"
#include "profile/profile.h"

struct flood {
	u64 faults;
	u64 first_thinning; /* at so many; 0 for never */
	u64 next_thinning;
};

struct flood flood__of(const struct capture_options *options);
/* Thins the event of faults out, if it is time. No code row is renumbered. */
void flood__check(struct flood *flood, const struct profile *profile, struct event *event);
