/* What the probes on a target's allocator share with user space. */
#pragma once

#include <linux/types.h>

/* What a probe stands on: the entry of a function with these arguments, or a return. */
enum probe_kind {
	PROBE_NONE,
	PROBE_MALLOC,	      /* (size) */
	PROBE_CALLOC,	      /* (count, size) */
	PROBE_REALLOC,	      /* (old, size) */
	PROBE_REALLOCARRAY,   /* (old, count, size) */
	PROBE_MEMALIGN,	      /* (alignment, size) */
	PROBE_POSIX_MEMALIGN, /* (&result, alignment, size) */
	PROBE_MMAP,	      /* (hint, size, protection, flags) */
	PROBE_MREMAP,	      /* (old, old size, size) */
	PROBE_NEW,	      /* (size); it may throw */
	PROBE_WRAPPER,	      /* an operator new whose next call of the allocator gets its block */
	PROBE_FREE,	      /* (old) */
	PROBE_MUNMAP,	      /* (old, size) */
	PROBE_RET,	      /* a return instruction */
};

static inline int probe__is_of_mappings(__u32 kind)
{
	return kind == PROBE_MMAP || kind == PROBE_MREMAP || kind == PROBE_MUNMAP;
}

enum alloc_scope {
	TRACK_NOTHING,
	TRACK_ALL,
	TRACK_MAPPINGS,
};

/* Beside the kind: the kernel cannot emulate the probed instruction, and single-steps it. */
#define PROBE_STEPPED 0x80

/*
 * A lane is one trace event, with many probes in one file. Its number is the program's cookie, and
 * no two of its probes that differ have the same offset in their pages.
 */
#define MAX_LANES 128
#define LANE_SLOTS 4096

struct lane_kinds {
	__u8 by_offset[LANE_SLOTS];
};

enum alloc_change {
	ALLOC_BLOCK,
	ALLOC_MAPPED_BLOCK, /* it has a mapping of its own, which goes when it is freed */
	ALLOC_FREE,
	ALLOC_MAP,
	ALLOC_MAP_STACK,
	ALLOC_UNMAP,
};

/*
 * It goes through the ring of the samples. Memory is released before the call and gained after it,
 * so the ring's order never has an address in two blocks.
 */
struct alloc_record {
	__u64 time;
	__u64 address;
	__u64 size;
	__u64 site; /* where the outermost call returns to; 0 if unknown */
	__u32 pid;
	__u32 change;
};
_Static_assert(sizeof(struct alloc_record) == 40, "no implicit padding");

enum alloc_counter {
	TRAPS_EMULATED,
	TRAPS_STEPPED,
	TRAPS_RETURN,
	TRAP_KINDS,
	ALLOC_CALLS = TRAP_KINDS, /* outermost ones */
	ALLOC_GAINS,
	ALLOC_RELEASES,
	ALLOC_WALK_TIME,    /* in nanoseconds; with -g */
	ALLOC_COUNTERS = 8, /* a cache line for each CPU */
};

struct alloc_counters {
	__u64 counts[ALLOC_COUNTERS];
};
