/* What the programs that take no stacks have in place of stack*.bpf.h. */
#pragma once

#include "stacks.h"

#define take_stack(ctx, sample, is_late) ((void)(sample))
#define borrow_walker(scratch) ((void)0)
#define return_walker(scratch) ((void)0)
#define take_no_stack(cut) ((void)0)
#define lacks_rule() false
#define is_ring_crowded() false
#define hand_up_with_stack(sample, raw) false
#define stack_entry_for(set) CUT_NONE
