/*
 * Most stacks have only frames that sp or bp and an offset lead out of. This walks those in a
 * fraction of the time: it follows no other register, makes no call for a frame, and reads the
 * stack a page at a time. It gives up at anything else, and then the walk starts over.
 *
 * It also leaves a trail of the words that it read. Faults that come fast come from a loop, and
 * if those words are still the same, so are the callers.
 */
#pragma once

#include "walk.bpf.h"

#define STACK_PAGE_BYTES 4096
/* A copy is fastest between whole cache lines. */
#define LINE_BYTES 64
/* A return costs as much as a frame where it is guarded against speculation. */
#define FRAMES_PER_CALL 8
/* A return address and a bp for each frame. */
#define MAX_TRAIL (2 * MAX_USER_FRAMES)
#define CLUES_PER_CALL 32

enum {
	WALK_GIVES_UP = WALK_LACKS_RULE + 1
};

struct clue {
	__u64 address;
	__u64 word;
};

struct quick_walk {
	__u64 address; /* see unwind__rule_address() */
	__u64 sp;
	__u64 bp;
	__u64 bp_is_in_memory; /* as in struct unwind_state */
	__u64 image;
	__u32 pid;
	__u32 room;  /* for more frames */
	__u64 top;   /* where the stack probably ends */
	__u64 start; /* of `bytes` */
	__u64 words; /* a word can start at so many of those */
	__u8 bytes[STACK_PAGE_BYTES + 8] __attribute__((aligned(LINE_BYTES)));
	__u64 has_used_bp; /* as the thread had it */
	__u64 clues;
	struct clue trail[MAX_TRAIL];
};

struct some_frames {
	__u64 frames[FRAMES_PER_CALL];
};

__noinline int quick_walk__read_from(struct quick_walk *walk, __u64 address)
{
	__u64 start = address & -LINE_BYTES, size = STACK_PAGE_BYTES - start % STACK_PAGE_BYTES;

	if (!walk)
		return false;
	if (walk->top - start < size)
		size = (walk->top | (LINE_BYTES - 1)) + 1 - start;
	walk->start = start;
	walk->words = size - 7;
	return !bpf_probe_read_user(walk->bytes, at_most(size, STACK_PAGE_BYTES), (void *)start) &&
	       address - start < size - 7;
}

/* 0 if it cannot be read, which is of no use as an address either. */
static __always_inline __u64 quick_walk__word(struct quick_walk *walk, __u64 address)
{
	if (address - walk->start >= walk->words && !quick_walk__read_from(walk, address))
		return 0;
	return *(const __u64 *)&walk->bytes[(address - READ_ONCE(walk->start)) % STACK_PAGE_BYTES];
}

static __always_inline __u64 quick_walk__follow(struct quick_walk *walk, __u64 address)
{
	__u64 word = quick_walk__word(walk, address);

	walk->trail[walk->clues++ % MAX_TRAIL] = (struct clue){ address, word };
	return word;
}

static __always_inline __u64 quick_walk__bp(struct quick_walk *walk)
{
	if (walk->bp_is_in_memory)
		return quick_walk__follow(walk, walk->bp);
	walk->has_used_bp = true;
	return walk->bp;
}

static __always_inline const struct rule_slot *quick_walk__slot(const struct quick_walk *walk)
{
	__u32 first = rule__first_slot(walk->pid, walk->address, settings.rule_slots);

	for (__u32 way = 0; way < RULE_WAYS; way++) {
		const struct rule_slot *slot = element(&mt_rules, first + way);

		if (!slot || (slot->address == walk->address && slot->pid == walk->pid))
			return slot;
	}
	return NULL;
}

/* With WALK_GOES_ON, `address` is that of the caller. */
static __always_inline int quick_walk__step(struct quick_walk *walk)
{
	const volatile struct rule_slot *slot = quick_walk__slot(walk);
	__u32 sequence, kind, base;
	__s64 offset, bp_at;
	__u64 frame;

	if (!slot)
		return WALK_GIVES_UP;
	sequence = slot->sequence;
	kind = slot->rule.kind;
	base = slot->rule.frame_register;
	offset = slot->rule.frame_offset;
	bp_at = slot->rule.saved_at[KEPT_BP];
	if ((slot->address ^ walk->address) | (slot->pid ^ walk->pid) |
	    (slot->image ^ walk->image) | slot->proof | slot->rule.flags |
	    slot->rule.saved_from_bp | slot->rule.frame_addend)
		return WALK_GIVES_UP;
	if (kind == RULE_CALL && slot->rule.return_at != -8)
		return WALK_GIVES_UP;
	if ((sequence & 1) | (slot->sequence ^ sequence))
		return WALK_GIVES_UP;
	if (kind != RULE_CALL)
		return kind == RULE_OUTERMOST ? CUT_NONE : WALK_GIVES_UP;
	if (base == REGISTER_SP)
		frame = walk->sp;
	else if (base == REGISTER_BP)
		frame = quick_walk__bp(walk);
	else
		return WALK_GIVES_UP;
	if (!frame)
		return WALK_GIVES_UP;
	walk->sp = frame += offset;
	if (bp_at != SAVED_IN_PLACE) {
		walk->bp = bp_at == SAVED_NOWHERE ? 0 : frame + bp_at;
		walk->bp_is_in_memory = true;
	}
	walk->address = quick_walk__follow(walk, frame - 8) - 1;
	return walk->address == -1ULL ? WALK_GIVES_UP : WALK_GOES_ON;
}

/* Takes as many callers as `to` holds, or fewer if it returns something else than WALK_GOES_ON. */
__noinline int quick_walk__some(struct quick_walk *walk, struct some_frames *to)
{
	if (!walk || !to)
		return WALK_GIVES_UP;
#pragma clang loop unroll(disable)
	for (int i = 0; i < FRAMES_PER_CALL; i++) {
		int outcome = quick_walk__step(walk);

		if (outcome != WALK_GOES_ON)
			return outcome;
		if (!walk->room)
			return CUT_DEPTH;
		walk->room--;
		to->frames[i] = walk->address + 1;
	}
	return WALK_GOES_ON;
}

__noinline int quick_walk__some_clues_hold(struct quick_walk *walk, __u32 first)
{
	if (!walk)
		return false;
#pragma clang loop unroll(disable)
	for (__u32 i = 0; i < CLUES_PER_CALL && first + i < walk->clues; i++) {
		const struct clue *clue = &walk->trail[(first + i) % MAX_TRAIL];

		if (quick_walk__word(walk, clue->address) != clue->word)
			return false;
	}
	return true;
}

/* Whether the stack still has all that the last walk read of it. */
static __always_inline bool quick_walk__trail_holds(struct quick_walk *walk)
{
	walk->words = 0;
	for (__u32 first = 0; first < MAX_TRAIL && first < walk->clues; first += CLUES_PER_CALL) {
		if (!quick_walk__some_clues_hold(walk, first))
			return false;
	}
	return walk->clues <= MAX_TRAIL;
}

/* The main thread's stack ends at its arguments, and another thread's at its control block. */
static __always_inline __u64 bytes_to_top(__u64 sp)
{
	struct task_struct *task = current_task();
	__u64 main = task->mm->start_stack - sp, other = task->thread.fsbase - sp;

	return main < other ? main : other;
}

/* Starts where a walk has begun. */
static __always_inline void quick_walk__begin(struct quick_walk *quick,
					      const struct user_walk *walk, __u32 room)
{
	quick->address = walk->state.ip;
	quick->sp = walk->state.general[REGISTER_SP];
	quick->bp = walk->state.general[REGISTER_BP];
	quick->bp_is_in_memory = false;
	quick->image = walk->image;
	quick->pid = walk->pid;
	quick->room = room;
	quick->top = quick->sp + bytes_to_top(quick->sp);
	quick->words = quick->has_used_bp = quick->clues = 0;
}
