/*
 * Who called one entry: a tree by function, heaviest first. A node gets its callers when they are
 * first asked for, so the cost follows what is shown.
 */
#pragma once

#include "hist/hist.h"

#define CALLERS_ROOT 0
#define CALLER_NAME_SIZE (CELL_TEXT_SIZE + 48)

/* The samples of an entry that have one stack. */
struct strand {
	u32 key;     /* the stack; in a tree, what is left of it */
	u32 inlined; /* the call that is next, within the innermost frame; 0 for its function */
	u32 next;    /* of the same node, or NO_ID */
	struct totals totals;
};

/* A table of struct strand. The hist's view must show callers. */
struct table hist__strands(const struct hist *hist, const struct entry *entry);

enum caller_kind {
	CALLER_FUNCTION,
	CALLER_INLINED,
	CALLER_KERNEL, /* the rest of the kernel's frames */
	CALLER_MARK,
	CALLER_NONE, /* the stacks that end where others go on */
};

struct caller {
	struct caller_key {
		struct identity function;
		u64 kind;
	} key;
	struct totals totals;
	u64 path;     /* a hash of the keys from the root, which is the same in a later tree */
	u32 location; /* of the call in its heaviest stack; NO_ID for the root and CALLER_NONE */
	u32 depth;
	u32 fewest, most; /* frames in a row that it stands for: direct recursion is one node */
	u32 first, count; /* its callers, once they have been asked for */
	u32 strands;	  /* until then; afterwards NO_ID */
	u64 heaviest;
};

struct callers {
	const struct profile *profile;
	const struct event *event;
	/*
	 * All but the innermost frame of the kernel are one node, `main` has no callers, and a
	 * frame has at most one inlined call: the innermost that is not generic.
	 */
	bool is_brief;
	struct table strands;
	VEC(struct caller) nodes;
};

struct callers callers__of(const struct hist *hist, const struct entry *entry, bool is_brief);
void callers__free(struct callers *callers);

/* Good until the next callers__count(). */
static inline const struct caller *callers__at(const struct callers *callers, u32 id)
{
	return &callers->nodes.items[id];
}

/* How many callers a node has. They follow its `first`, and their totals add up to its own. */
u32 callers__count(struct callers *callers, u32 id);
/* Fills and returns `text`: "walk (x2-7)", "get [inlined]". It is not yet printable. */
char *callers__name(const struct callers *callers, u32 id, char text[CALLER_NAME_SIZE]);
