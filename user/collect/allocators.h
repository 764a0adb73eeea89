/* Finds the allocator's functions in a file, and where to probe them. */
#pragma once

#include "allocs.h"
#include "symbols/binary.h"

struct probe {
	u64 offset; /* in the file */
	u8 kind;    /* enum probe_kind, and PROBE_STEPPED */
	bool hooks_return;
};

struct allocator {
	VEC(struct probe) probes;
	VEC(struct range) functions; /* the file offsets of those that allocate */
	bool has_malloc;
	bool is_in_program;
	bool releases; /* so ranges go stale without its probes */
};

/*
 * A return is hooked by swapping the return address, which an exception cannot pass. So for an
 * operator new, and for all unless `may_hook_returns`, the return instructions are probed.
 */
void allocator__find(struct allocator *allocator, struct binary *file, bool may_hook_returns,
		     bool only_mappings);
void allocator__free(struct allocator *allocator);

/*
 * Whether a name is that of a function that allocates. It then gives, as sets, the arguments that
 * make the size and the one through which the block is returned, if any.
 */
bool allocator__describe(const char *name, u8 *sizes, u8 *out);
/* The address of a function that a file exports, or 0. */
u64 allocator__exported(struct binary *file, const char *name);
