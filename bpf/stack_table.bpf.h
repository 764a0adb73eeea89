/* The table of stacks. Two are the same only if every frame is. */
#pragma once

#include "index.bpf.h"
#include "stack_scratch.bpf.h"

SHARED_ARRAY(mt_stacks, struct stack_block, 1);
SHARED_ARRAY(mt_stack_index, __u64, 1);

static __always_inline struct stack_block *block_of(struct stack_scratch *stack, __u32 number)
{
	return (struct stack_block *)&stack->record.head + number;
}

static __always_inline __u32 count_blocks(const struct stack_scratch *stack)
{
	return stack->record.head.frames / STACK_BLOCK_WORDS + 1;
}

__noinline __u32 hash_stack(struct stack_scratch *stack)
{
	__u64 hash = 0, *end;

	if (!stack)
		return 0;
	end = &stack->words[at_most(stack->record.head.frames, MAX_STACK_FRAMES)];
	for (int i = 0; i < STACK_BLOCK_WORDS - 1; i++)
		end[i] = 0;
	for (__u32 i = 0; i < MAX_STACK_BLOCKS && i < count_blocks(stack); i++)
		hash = stack_block__hash(block_of(stack, i), hash);
	return hash;
}

/* The first block, which has the length, is known to be the same. */
__noinline int is_same_stack(struct stack_scratch *stack, __u32 first)
{
	if (!stack)
		return false;
	for (__u32 i = 1; i < MAX_STACK_BLOCKS && i < count_blocks(stack); i++) {
		const struct stack_block *block = element(&mt_stacks, first + i);

		if (!block || !same_words(block, block_of(stack, i), sizeof(*block)))
			return false;
	}
	return true;
}

__noinline int write_stack(struct stack_scratch *stack, __u32 first)
{
	if (!stack)
		return 0;
	for (__u32 i = 0; i < MAX_STACK_BLOCKS && i < count_blocks(stack); i++) {
		struct stack_block *block = element(&mt_stacks, first + i);

		if (block)
			*block = *block_of(stack, i);
	}
	return 0;
}

__noinline __u32 intern_stack(struct stack_scratch *stack, __u32 set)
{
	__u32 capacity = settings.stack_capacity, hash, vacant, id;

	if (!stack || !capacity)
		return NO_ENTRY;
	hash = hash_stack(stack);
	id = find(&mt_stack_index, &mt_stacks, set, capacity, block_of(stack, 0),
		  sizeof(struct stack_block), hash, &vacant);
	if (id != NO_ENTRY && is_same_stack(stack, set * capacity + id))
		return FIRST_STACK_ID + id;
	id = claim_run(&fill_of(set)->stacks, count_blocks(stack), capacity, DUE_CODE_RATIO);
	if (id == NO_ENTRY)
		return NO_ENTRY;
	write_stack(stack, set * capacity + id);
	publish(&mt_stack_index, vacant, hash, id);
	return FIRST_STACK_ID + id;
}

/* What a code key of this set calls the sample's stack, or NO_ENTRY if the table is full. */
static __always_inline __u32 stack_entry_for(__u32 set)
{
	struct stack_scratch *stack = takes_stacks() ? stack_scratch() : NULL;
	__u64 resets = READ_ONCE(fill_of(set)->resets);

	if (!stack)
		return takes_stacks() ? CUT_NO_ROOM : CUT_NONE;
	if (!stack->record.head.frames)
		return stack->record.head.cut;
	if (!stack->entry.id || stack->entry.set != set || stack->entry.resets != resets)
		stack->entry = (struct known_entry){ intern_stack(stack, set), set, resets };
	return stack->entry.id;
}
