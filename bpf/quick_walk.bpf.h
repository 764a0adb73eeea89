/*
 * Most stacks have only frames that sp or bp and an offset lead out of. This walks those in a
 * fraction of the time: it follows no other register, and makes no call for a frame. It gives up at
 * anything else, and then the walk starts over.
 */
#pragma once

#include "stack_reads.bpf.h"
#include "walk.bpf.h"

/* A return costs as much as a frame where it is guarded against speculation. */
#define FRAMES_PER_CALL 8

enum {
	WALK_GIVES_UP = WALK_LACKS_RULE + 1
};

struct quick_walk {
	__u64 address; /* see unwind__rule_address() */
	__u64 sp;
	__u64 bp;
	__u64 bp_is_in_memory; /* as in struct unwind_state */
	__u64 has_used_bp;     /* as the thread had it */
	__u64 image;
	__u32 pid;
	__u32 room; /* for more frames */
	struct stack_reads reads;
};

struct some_frames {
	__u64 frames[FRAMES_PER_CALL];
};

static __always_inline __u64 quick_walk__bp(struct quick_walk *walk)
{
	if (walk->bp_is_in_memory)
		return stack_reads__word(&walk->reads, walk->bp);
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
	walk->address = stack_reads__word(&walk->reads, frame - 8) - 1;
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

/* Starts where a walk has begun. */
static __always_inline void quick_walk__begin(struct quick_walk *quick,
					      const struct user_walk *walk, __u32 room)
{
	quick->address = walk->state.ip;
	quick->sp = walk->state.general[REGISTER_SP];
	quick->bp = walk->state.general[REGISTER_BP];
	quick->bp_is_in_memory = quick->has_used_bp = false;
	stack_reads__begin(&quick->reads, quick->sp, quick->image == walk->image);
	quick->image = walk->image;
	quick->pid = walk->pid;
	quick->room = room;
}
