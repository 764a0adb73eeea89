/*
 * Fits a profile into a number of rows, by making its coldest ones less precise. No sample leaves:
 * sums by cgroup, data_src and flags stay as they were, and sums by comm and symbol wherever the
 * quota has room for them. Stacks have room of their own, so they cost no other detail.
 */
#pragma once

#include "profile/profile.h"

/* The version of a location that stands for a whole function, or for RARE_CODE in an object. */
#define FOLDED_CODE (UINT32_MAX - 1)
#define RARE_CODE "[rare code]"

static inline bool location__is_folded(const struct location *location)
{
	return location->key.version == FOLDED_CODE;
}

bool profile__has_folds(const struct profile *profile);
/* Another offset for a folded location or a caller, whose own is taken by another function. */
u64 location__next_offset(const struct location *location);

/* For each code row of a quota, stacks may add so many rows, and have so many frames. */
#define STACK_ROWS_FOR_A_CODE_ROW 1
#define FRAMES_FOR_A_CODE_ROW 3

/* For all events together. Each context that is left needs a few rows, whatever the quota. */
struct quota {
	u32 code_rows;
	u32 accesses;
	bool lasting; /* threads, short-lived processes and exact addresses go even if they fit */
};

/* Whether profile__slim() would change nothing. */
bool quota__holds(const struct quota *quota, const struct profile *profile);
/* By location: whether slimming leaves no more of it than its symbol. Names play no part. */
void quota__find_fleeting(const struct quota *quota, const struct profile *profile,
			  vec_u8 *fleeting);

/* It adds to the side tables, and removes nothing from them. Notes say what was lost. */
void profile__slim(struct profile *profile, const struct quota *quota);

/* A copy to slim, which borrows the strings and code of a profile that must outlast it. */
struct profile *slim__borrow(const struct profile *profile);
void slim__give_back(struct profile **pointer);
