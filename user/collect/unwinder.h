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
};

/* `slots` is BPF's table of rules, and `count` a power of two. */
struct unwinder *unwinder__new(struct resolver *resolver, struct rule_slot *slots, u32 count);
void unwinder__free(struct unwinder **pointer);

/*
 * Appends the callers of the frame in `state`, innermost first and as unwind__frame() has them,
 * until `frames` holds `limit`. Returns why it stopped early.
 */
enum stack_cut unwinder__walk(struct unwinder *unwinder, const struct sample *sample,
			      struct unwind_state state, const struct stack_copy *copy,
			      size_t limit, vec_u64 *frames);
