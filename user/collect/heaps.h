/* What each probed process has allocated, as of the record of the ring that is being read. */
#pragma once

#include "allocs.h"
#include "base/table.h"
#include "collect/ranges.h"
#include "symbols/binary.h"

/* The sites of ranges that have none. */
#define SITE_NONE NO_ID		  /* a stack, or an allocator's arena */
#define SITE_LEFT_OUT (NO_ID - 1) /* it is not to be kept */

enum turn_kind {
	TURN_FORK,	 /* with all probes, from its first instruction */
	TURN_EXEC,	 /* likewise */
	TURN_BLIND_FORK, /* its first allocations and frees are not seen */
	TURN_GAP,	 /* some allocations are not seen, but no free of a known block */
	TURN_EXIT,
};

/* A turn in the life of a process. The side band tells of it ahead of the ring. */
struct turn {
	u64 time;
	enum turn_kind kind;
	u32 pid;
	u32 parent;
};

struct heaps {
	struct table by_pid;
	VEC(struct turn) turns;
	size_t turns_taken;
	size_t chunk_count;
	size_t chunk_limit;
	u64 blind_until;
	bool only_mappings;
	u64 tracked;
	u64 crowded_out; /* ranges for which there was no room */
};

/* It must not be moved afterwards. */
void heaps__init(struct heaps *heaps, size_t chunk_limit);
void heaps__free(struct heaps *heaps);

/* From `time` on, a running process is probed. `old` is what it has from before the attach. */
void heaps__start(struct heaps *heaps, u32 pid, u64 time, const struct range *old, size_t count);
/* It is probed no more. */
void heaps__stop(struct heaps *heaps, u32 pid);
/*
 * heaps__apply() and heaps__find() take the turns that are due, in the order that they came. So one
 * that comes after a later one waits for it, which only the end of a heap still probed can afford.
 */
void heaps__schedule(struct heaps *heaps, struct turn turn);
/* Something was missed before `time`, so nothing from before it can be trusted. */
void heaps__forget(struct heaps *heaps, u64 time);
/* From now on no free is seen, so it keeps only what ends with its mapping. */
void heaps__keep_to_mappings(struct heaps *heaps);

void heaps__apply(struct heaps *heaps, const struct alloc_record *record, u32 site);
/* The range around an address, or NULL. Then `has_gaps` says whether one may have been missed. */
const struct live_range *heaps__find(struct heaps *heaps, u32 pid, u64 time, u64 address,
				     bool *has_gaps);
