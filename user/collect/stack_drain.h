/* Gives samples their stacks: those in BPF's table, and those that come with a record. */
#pragma once

#include "collect/programs.h"
#include "collect/unwinder.h"
#include "resolve/frames.h"
#include "symbols/kallsyms.h"

struct stack_drain {
	const struct programs *programs;
	struct kallsyms *kallsyms;
	struct unwinder *unwinder; /* NULL unless BPF walks stacks */
	struct frames frames;
	VEC(struct stack_mirror *) mirrors; /* by walker; NULL until it sends a copy */
	vec_u64 user_frames;
	vec_u64 all_frames;
};

void stack_drain__init(struct stack_drain *stacks, const struct programs *programs,
		       struct resolver *resolver, struct kallsyms *kallsyms);
void stack_drain__free(struct stack_drain *stacks);
/* Call it after new records of mappings. */
void stack_drain__refresh(struct stack_drain *stacks);
/* Call it after each drain. No more samples will come from before `time`. */
void stack_drain__forget(struct stack_drain *stacks, u64 time);

/* The stack that a code key of a set names. */
struct raw_stack stack_drain__entry(const struct stack_drain *stacks, u32 set, u32 id);
/* A record's stack, walked to its end, which lasts until the next. `raw` gets that part, if any. */
struct raw_stack stack_drain__unpack(struct stack_drain *stacks, const struct stack_record *record,
				     size_t size, struct raw_sample *raw);
/* The profile's number for the stack of a row with this key. */
u32 stack_drain__resolve(struct stack_drain *stacks, struct space *space,
			 const struct code_key *key, struct time_range times,
			 const struct raw_stack *taken);
