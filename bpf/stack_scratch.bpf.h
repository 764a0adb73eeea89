/* The walkers: where a CPU has the stack of the sample that it is taking. */
#pragma once

#include "goroutine.h"
#include "quick_walk.bpf.h"

#define MAX_RECORD_WORDS                                                             \
	(MAX_STACK_BLOCKS * STACK_BLOCK_WORDS +                                      \
	 (RAW_SAMPLE_REST + sizeof(struct rule_miss) + sizeof(struct stack_mirror) + \
	  sizeof(struct goroutine_copy) + GOROUTINE_CHUNKS * CHUNK_BYTES) /          \
		 8)

/* Where the record's stack is in a table. */
struct known_entry {
	__u32 id; /* 0 if unknown */
	__u32 set;
	__u64 resets; /* of that set */
};

struct stack_scratch {
	__u64 is_borrowed;
	struct user_walk walk;
	struct quick_walk quick;
	__u64 recall_until; /* the record has the frames of a quick walk from `regs`; else 0 */
	struct known_entry entry;
	struct pt_regs regs;
	struct rule_miss miss;
	struct goroutine_copy goroutine; /* a chain of calls has only 512 bytes of stack in all */
	__u64 mirrored; /* a bit for each slot of the mirror that user space has too */
	__u64 length;	/* of `words`, while a record is put together */
	struct stack_record record;
	__u64 words[MAX_RECORD_WORDS]; /* the frames, and then the record's other parts */
	struct stack_mirror mirror;
};

/* It is too large for a per-CPU map. Only a shared array starts on a page. */
SHARED_ARRAY(mt_stack_scratch, struct stack_scratch, 1);

#define WALKERS_TO_TRY 4

static __always_inline __u32 walker_number(void)
{
	struct scratch *scratch;

	if (!settings.shared_walkers)
		return bpf_get_smp_processor_id();
	scratch = element(&mt_scratch, 0);
	return scratch ? scratch->walker : MAX_WALKERS;
}

/* NULL if there was none to borrow. */
static __always_inline struct stack_scratch *stack_scratch(void)
{
	return element(&mt_stack_scratch, walker_number());
}

__noinline __u32 find_free_walker(__u32 cpu)
{
	for (__u32 i = 0; settings.shared_walkers && i < WALKERS_TO_TRY; i++) {
		__u32 number = (cpu + i) & (settings.shared_walkers - 1);
		struct stack_scratch *stack = element(&mt_stack_scratch, number);

		if (stack && !READ_ONCE(stack->is_borrowed) &&
		    !__sync_lock_test_and_set(&stack->is_borrowed, 1))
			return number;
	}
	return MAX_WALKERS;
}

static __always_inline void borrow_walker(struct scratch *scratch)
{
	if (settings.shared_walkers)
		scratch->walker = find_free_walker(scratch->raw.sample.cpu);
}

static __always_inline void return_walker(struct scratch *scratch)
{
	struct stack_scratch *stack =
		settings.shared_walkers ? element(&mt_stack_scratch, scratch->walker) : NULL;

	barrier();
	if (stack)
		stack->is_borrowed = 0;
}
