/* Divides the counters of a run, which only grow, among its windows. */
#pragma once

#include "profile/profile.h"

struct shares {
	vec_u64 given; /* of each counter, to the windows so far */
};

/* Turns the ledger of the whole run, in its latest window, into that window's own. */
void shares__take(struct shares *shares, struct profile *window);
void shares__free(struct shares *shares);
