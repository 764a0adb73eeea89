/* Who is behind the samples of a routine that everybody calls, such as memmove. */
#pragma once

#include "hist/column.h"

struct main_caller {
	u32 location; /* of one of its calls; only if it has samples */
	u64 samples;
};

/*
 * For each of several groups of rows in a generic routine, it counts the nearest callers that
 * are not generic themselves.
 */
struct caller_tally {
	const struct profile *profile;
	struct table generic; /* by location */
	struct table counts;
};

struct caller_tally caller_tally__of(const struct profile *profile);
void caller_tally__free(struct caller_tally *tally);
/* `lead` starts as zeros, and is the same for each row of a group. It stays so without stacks. */
void caller_tally__add(struct caller_tally *tally, u32 group, const struct code_row *row,
		       u64 samples, struct main_caller *lead);

/* Its function, as the `symbol` key has it; unknown if there is none. */
void main_caller__format(const struct main_caller *caller, const struct profile *profile,
			 struct cell *cell);
