/* Call stacks on their way out of the kernel: in a table, or with a sample in the ring. */
#pragma once

#include "unwind.h"

/* A code key's `stack` is an enum stack_cut if it has no frames, else this plus its first block. */
#define FIRST_STACK_ID 16
_Static_assert(CUT_COUNT <= FIRST_STACK_ID, "no cut is taken for a stack");

/* A stack is this word and its frames, innermost first: the kernel's, and then the program's. */
struct stack_head {
	__u16 frames;
	__u16 kernel_frames; /* of those */
	__u8 cut;
	/*
	 * A hardware sample's registers and stack are those of the interrupt, some way after the
	 * sampled instruction. Then the first frame is no caller, but where the interrupt came.
	 */
	__u8 starts_at_interrupt;
	__u16 unused;
};
_Static_assert(sizeof(struct stack_head) == sizeof(__u64), "one word");

/* In a table, a stack takes whole blocks, and zeros fill the last. */
#define STACK_BLOCK_WORDS 8

struct stack_block {
	__u64 words[STACK_BLOCK_WORDS];
};

/* `before` is the hash of the stack's earlier blocks, or 0. An index keeps the low 32 bits. */
static inline __u64 stack_block__hash(const struct stack_block *block, __u64 before)
{
	return hash__mix(before, hash__words(block, sizeof(*block)));
}

/* One more for the mark with which perf starts a hardware sample's chain. */
#define MAX_STACK_FRAMES (1 + MAX_KERNEL_FRAMES + MAX_USER_FRAMES)
#define MAX_STACK_BLOCKS (MAX_STACK_FRAMES / STACK_BLOCK_WORDS + 1)

/* A thread's stack is read in aligned chunks, so that none spans two pages. */
#define CHUNK_BYTES 512
#define COPY_CHUNKS 64
/* Of a taller stack, the last of those are from its top: one large frame may be all between. */
#define NEAR_CHUNKS 48

struct stack_chunk {
	__u64 words[CHUNK_BYTES / 8];
};

/*
 * The latest chunks that one walker has handed up. Both sides keep this, and a copy brings only the
 * chunks that differ: while rules are cold, a burst of faults has much the same stack each time.
 */
struct stack_mirror {
	struct stack_chunk chunks[COPY_CHUNKS];
};

static inline __u32 mirror__slot(__u64 address)
{
	return address / CHUNK_BYTES % COPY_CHUNKS;
}

/* A walker is the room for one walk, of about 120 KiB. More CPUs than this share them. */
#define MAX_WALKERS 128

/* Where a walk lacked a rule. The chunks that are sent follow it, in the order of addresses. */
struct rule_miss {
	struct unwind_state state;
	__u64 address; /* of the copy */
	__u64 gap;     /* the bytes that it leaves out after NEAR_CHUNKS */
	__u64 present; /* a bit for each of its chunks that could be read */
	__u64 sent;    /* likewise; the others are in the mirror */
};
_Static_assert(sizeof(struct rule_miss) == 176, "no implicit padding");

/* No time and no code address, with which the ring's other records start. */
#define STACK_RECORD_TAG (1ULL << 63)
#define RAW_SAMPLE_REST (sizeof(struct raw_sample) - sizeof(struct sample))

/* What follows a record's frames, in this order. */
enum record_part {
	PART_RAW_SAMPLE = 1, /* the rest of a struct raw_sample */
	PART_RULE_MISS = 2,
	PART_GOROUTINE = 4, /* only after a miss: see goroutine.h */
};

/* With -g, a sample in the ring. Its frames follow: a table may be reset before it is read. */
struct stack_record {
	__u64 tag;
	__u32 parts;
	__u32 walker; /* whose mirror a copy is to be read with */
	struct sample sample;
	struct stack_head head;
};
_Static_assert(sizeof(struct stack_record) == 136, "no implicit padding");
