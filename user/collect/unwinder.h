/* Finishes the walks for which BPF lacked a rule, and gives it the rules that they took. */
#pragma once

#include "resolve/resolver.h"
#include "unwind.h"

struct unwinder;

/* What BPF copied of a thread's stack. It is never kept. */
struct stack_copy {
	u64 address;
	const u8 *bytes;
	size_t size;
	const struct stack_copy *next; /* of other memory that the walk may need, or NULL */
};

/* `slots` is BPF's table of rules, and `count` a power of two. */
struct unwinder *unwinder__new(struct resolver *resolver, struct rule_slot *slots, u32 count);
void unwinder__free(struct unwinder **pointer);

/*
 * Appends the callers of the frame in `state`, innermost first and as unwind__frame() has them,
 * until `frames` holds `limit`. Returns why it stopped early. If `frames` ends with the frame of
 * `state`, and that proves to be a wrong guess, it is taken off. With CUT_NO_ROOM, there was no
 * time left for rules, and the last frame is unchecked.
 */
enum stack_cut unwinder__walk(struct unwinder *unwinder, const struct sample *sample,
			      struct unwind_state state, const struct stack_copy *copy,
			      size_t limit, vec_u64 *frames);

/* Takes from BPF the rules of code that other code has replaced. Call it after new records. */
void unwinder__refresh(struct unwinder *unwinder);
/* Whether BPF may have left a frame by such a rule, so that its callers are not to be believed. */
bool unwinder__is_doubtful(const struct unwinder *unwinder, u32 pid, u64 frame,
			   struct time_range times);
/* No more samples will come from before `time`. */
void unwinder__forget(struct unwinder *unwinder, u64 time);
