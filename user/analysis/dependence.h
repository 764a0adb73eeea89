/*
 * Dependent loads: those whose address a loop gets from its own last turn's load, so that their
 * misses cannot overlap. List walks, tree descents, hash chains and `i = next[i]` are such; a
 * gather `a[idx[i]]` is not. It reads only the code that the profile keeps.
 */
#pragma once

#include "analysis/dataflow.h"

enum dependence_kind {
	DEPENDENCE_UNKNOWN, /* the code was not kept, or cannot be followed */
	DEPENDENCE_NONE,
	DEPENDENCE_LINK,    /* this load gives the next turn its address: `p = p->next` */
	DEPENDENCE_PAYLOAD, /* its address comes from a link: `sum += p->value` */
};

struct dependence {
	enum dependence_kind kind;
	/* Of the link's instruction, in the same function; as `address` in struct location. */
	u64 link;
	bool is_strided; /* it is known only to advance by a constant, of at most 1 KiB */
};

static inline bool dependence__is_chained(struct dependence dependence)
{
	return dependence.kind >= DEPENDENCE_LINK;
}

/* Of the access at an address, with what dependence__stays_near() says of it. */
struct dependence dependence__at(struct dataflow *dataflow, u64 address, bool stays_near);
/* Whether an access is to an array within a small object, as in `node->values[i]`. */
bool dependence__stays_near(const struct profile *profile, const struct typed_access *typed);
