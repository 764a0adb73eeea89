/*
 * Follows a function's arguments, and the block that one of its calls gets, through its registers
 * and its stack. What holds on any path to a step counts for that step.
 */
#pragma once

#include "arch/steps.h"

#define LINEAGE_SLOTS 48

enum lineage_flag {
	IS_BLOCK = 1,	     /* it points into the block */
	IS_MOVED = 2,	     /* something has been added to that pointer */
	IS_MOVED_FREELY = 4, /* something other than a constant */
	IS_STACK = 8,
	IS_INDEPENDENT = 16, /* of the arguments */
	IS_CONSTANT = 32,    /* a number in the code that could be the size of a type */
	IS_MADE = 64,	     /* it is neither zero nor a copy of what the caller gave */
};

/* Where a value comes from. The sets have a bit for each argument. */
struct lineage {
	u8 copies;    /* it is one of these, unchanged */
	u8 arguments; /* it is computed from these */
	u8 derived;   /* or from what one load or one call made of these */
	u8 flags;
	s32 stack; /* for IS_STACK: how far above the stack pointer at the entry it points */
};

struct lineages {
	struct lineage registers[STEP_REGISTERS];
	struct lineage slots[LINEAGE_SLOTS];
};

struct lineage_query {
	const struct routine *routine;
	const struct step *source; /* the call that gets the block, or NULL */
	u8 out;			   /* the argument through which it does so; 0 for its result */
	void *context;
	bool (*never_returns)(void *context, const struct step *call);
	/* Which of its arguments a call may return. It is asked only of those given the block. */
	u8 (*passes_on)(void *context, const struct step *call);
	/* Gets each step that can be reached, once, with the values before it. */
	void (*visit)(void *context, const struct step *step, const struct lineages *before);
};

/* False, with nothing visited, if the function is too tangled. */
bool lineage__follow(const struct lineage_query *query);
struct lineage lineage__of_sum(const struct lineages *values, const struct sum *sum);
/* What any of a set of a call's arguments may be. */
struct lineage lineage__of_arguments(const struct lineages *values, const struct routine *routine,
				     u8 set);
