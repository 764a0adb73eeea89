/*
 * With -g, the probe walks from the allocator's caller to the first frame that is no wrapper. The
 * frames so far are a chain. User space judges each chain once, and BPF then finds its verdict.
 */
#pragma once

#include "allocs.h"
#include "sample.h"
#include "unwind.h"

#define MAX_CHAIN_FRAMES 32
#define CHAIN_SLOTS 65536
#define CHAIN_WAYS 4
/* That can be under way at once. */
#define CHAIN_WALKS 512
/* A copy of the stack has one or more of these. */
#define PIECE_BYTES 256

/* What to make of a chain's last frame. */
enum chain_action {
	CHAIN_UNKNOWN,
	CHAIN_GOES_ON,
	CHAIN_ENDS,
	CHAIN_ENDED, /* at the frame before */
	CHAIN_IS_CUT,
};

/* A slot is a chain's hash, with a verdict in place of these bits. */
#define VERDICT_BITS 0xfffffULL
/* The rest of a verdict is for user space, which gets it back with the next frame. */
#define ACTION_BITS 7

static inline __u64 chain__start(__u32 pid, __u64 image)
{
	return hash__mix(hash__mix(0, pid), image);
}

static inline __u64 chain__add(__u64 chain, __u64 frame)
{
	return hash__mix(hash__mix(chain, frame), 0);
}

static inline __u32 chain__first_slot(__u64 chain)
{
	return chain & (CHAIN_SLOTS - 1) & ~(CHAIN_WAYS - 1U);
}

static inline int chain__is_in(__u64 chain, __u64 slot)
{
	return (slot ^ chain) <= VERDICT_BITS;
}

/* These two take the place of the record of a gain, so the ring's order is as without them. */
struct walked_alloc {
	struct alloc_record record;
	__u64 caller; /* where the site's call returns to; 0 if the walk was cut */
};
_Static_assert(sizeof(struct walked_alloc) == 48, "no implicit padding");

/* The frame in `state` lacks a verdict or a rule. A copy of the stack from there up follows. */
struct chain_question {
	struct alloc_record record;
	__u64 image;
	/* Of the frames before it. */
	__u64 chain;
	__u64 last_frame;
	__u32 last_verdict;
	__u32 depth;
	struct unwind_state state;
};
_Static_assert(sizeof(struct chain_question) == 216, "no implicit padding");
_Static_assert(sizeof(struct chain_question) + PIECE_BYTES > sizeof(struct raw_sample),
	       "its size tells it from a sample");
