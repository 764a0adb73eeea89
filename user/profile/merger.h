/* What the steps of a merge share. */
#pragma once

#include "profile/profile.h"

/* Each array gives, for a number in `from`, the number in `into`. */
struct merger {
	struct profile *into;
	const struct profile *from;
	u32 *images, *contexts, *objects, *locations, *stacks, *places;
};

/* Fills in `objects`, `locations`, `stacks` and `places`. It needs `images`. */
void merger__join_objects(const struct merger *merger);
/* Adds the events of `from`, of which it reads nothing else but the duration. */
void merger__join_events(const struct merger *merger);
