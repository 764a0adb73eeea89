/* Call stacks as wholes. One that is cut short has a mark as its outermost frame. */
#pragma once

#include "profile/profile.h"
#include "unwind.h"

#define UNKNOWN_FRAME "[unknown]"
#define TRUNCATED_FRAME "[truncated]"
#define MIXED_STACKS_NOTE "Part of this was sampled without -g, and those samples have no callers."
/* No source has more: a record of a perf.data ends at 64 KiB. */
#define MAX_STACK_DEPTH 8192

/* The stack below which to add the frames that are known: a mark, or for CUT_NONE the empty one. */
u32 profile__add_cut(struct profile *profile, enum stack_cut cut);
/* What a location marks, or CUT_NONE if it is code. */
enum stack_cut profile__mark(const struct profile *profile, u32 location);
/* For reports and JSON. */
const char *stack_cut__name(enum stack_cut cut);

/* The samples of an event, other samples included, by how their stacks end. */
struct stack_counts {
	u64 by_cut[CUT_COUNT]; /* a perf.data does not say whether a stack is whole */
	u64 without_callers;
};

struct stack_counts event__count_stacks(const struct event *event, const struct profile *profile);
/* Whether any of its samples has a caller, or a mark. */
bool event__has_stacks(const struct event *event);
/* By location: whether it is in some stack, and is the instruction of no row. Free it. */
bool *profile__find_mere_frames(const struct profile *profile);
/* Whether any event has, or the stack of an allocation site has a mark. */
bool profile__has_stacks(const struct profile *profile);
