/* Hands a sample up with its stack, and with a copy of the rest where a rule was lacking. */
#pragma once

#include "goroutine.bpf.h"
#include "stacks.bpf.h"

/* What a function may use below its stack pointer. */
#define RED_ZONE_BYTES 128
/* A top that is further away is that of another stack. */
#define MAX_STACK_BYTES (8 << 20)

static __always_inline void append(struct stack_scratch *stack, const void *part, __u32 size)
{
	__u64 at = at_most(stack->length, MAX_RECORD_WORDS - size / 8);

	bpf_probe_read_kernel(&stack->words[at], size, part);
	stack->length = at + size / 8;
}

/* A large frame can have pages that were never touched, so the copy goes on past an absent one. */
__noinline int copy_chunk(struct stack_scratch *stack, __u32 number)
{
	struct stack_chunk *mirrored;
	__u64 address, slot;

	if (!stack)
		return 0;
	address = stack->miss.address + (__u64)number * CHUNK_BYTES;
	slot = mirror__slot(address);
	mirrored = &stack->mirror.chunks[slot];
	if (!load_chunk(&stack->walk, address + (number < NEAR_CHUNKS ? 0 : stack->miss.gap)))
		return 0;
	stack->miss.present |= 1ULL << number;
	if ((stack->mirrored >> slot & 1) &&
	    same_words(mirrored, &stack->walk.chunk, sizeof(*mirrored)))
		return 0;
	bpf_probe_read_kernel(mirrored, sizeof(*mirrored), &stack->walk.chunk);
	stack->mirrored |= 1ULL << slot;
	stack->miss.sent |= 1ULL << number;
	append(stack, mirrored, sizeof(*mirrored));
	return 0;
}

__noinline int append_rule_miss(struct stack_scratch *stack)
{
	__u64 sp, start, at, chunks;

	if (!stack)
		return 0;
	sp = stack->walk.state.general[REGISTER_SP];
	start = (sp - (stack->walk.state.is_interrupted ? RED_ZONE_BYTES : 0)) & -CHUNK_BYTES;
	chunks = (at_most(bytes_to_top(sp), MAX_STACK_BYTES) + sp - start) / CHUNK_BYTES + 1;
	stack->miss.gap = chunks > COPY_CHUNKS && chunks <= MAX_STACK_BYTES / CHUNK_BYTES
				  ? (chunks - COPY_CHUNKS) * CHUNK_BYTES
				  : 0;
	walk__settle(&stack->walk);
	stack->miss.state = stack->walk.state;
	stack->miss.address = start;
	stack->miss.present = stack->miss.sent = 0;
	at = stack->length;
	stack->length += sizeof(stack->miss) / 8;
	for (__u32 i = 0; i < COPY_CHUNKS && i < chunks; i++)
		copy_chunk(stack, i);
	bpf_probe_read_kernel(
		&stack->words[at_most(at, MAX_RECORD_WORDS - sizeof(stack->miss) / 8)],
		sizeof(stack->miss), &stack->miss);
	return 0;
}

/* Go's code has its struct g in r14, and C that it calls leaves it in thread-local storage. */
__noinline int append_goroutine(struct stack_scratch *stack)
{
	struct goroutine_copy *copy;
	__u64 sp, chunks;

	if (!stack)
		return 0;
	copy = &stack->goroutine;
	sp = stack->walk.state.general[REGISTER_SP];
	if (!find_goroutine(copy, stack->regs.r14, sp) &&
	    !find_goroutine(copy, user_word(current_task()->thread.fsbase - 8), sp))
		return 0;
	chunks = at_most(copy->size / CHUNK_BYTES, GOROUTINE_CHUNKS);
	copy->size = chunks * CHUNK_BYTES;
	stack->record.parts |= PART_GOROUTINE;
	append(stack, copy, sizeof(*copy));
	for (__u32 i = 0; i < GOROUTINE_CHUNKS && i < chunks; i++) {
		load_chunk(&stack->walk, copy->address + (__u64)i * CHUNK_BYTES);
		append(stack, &stack->walk.chunk, CHUNK_BYTES);
	}
	return 0;
}

/* Faults can come a million a second, and each takes the ring until its rules are there. */
static __always_inline bool is_urgent(const struct stack_record *record)
{
	if (!(record->parts & PART_RULE_MISS) || record->sample.event != settings.fault_event ||
	    !READ_ONCE(control.awaits_miss))
		return false;
	control.awaits_miss = false;
	return true;
}

/* Stacks must not crowd out what a run needs the ring for without them. */
__noinline int is_ring_crowded(void)
{
	return bpf_ringbuf_query(&mt_ring, BPF_RB_AVAIL_DATA) >
	       bpf_ringbuf_query(&mt_ring, BPF_RB_RING_SIZE) / 4 * 3;
}

/*
 * With `raw`, the sample lacks a recipe. In a crowded ring it goes without its stack. After any
 * other failure, the frames that are known remain.
 */
__noinline int hand_up_with_stack(const struct sample *sample, const struct raw_sample *raw)
{
	struct stack_scratch *stack = stack_scratch();
	struct stack_record *record;
	__u64 size;

	if (!sample)
		return false;
	if (!stack)
		return raw ? hand_up((void *)raw, sizeof(*raw))
			   : hand_up((void *)sample, sizeof(*sample));
	record = &stack->record;
	if ((record->head.frames || record->parts) && is_ring_crowded())
		take_no_stack(CUT_NO_ROOM);
	record->tag = STACK_RECORD_TAG;
	record->walker = walker_number();
	record->sample = *sample;
	stack->length = record->head.frames;
	if (raw) {
		record->parts |= PART_RAW_SAMPLE;
		append(stack, &raw->registers, RAW_SAMPLE_REST);
	}
	if (record->parts & PART_RULE_MISS) {
		append_rule_miss(stack);
		append_goroutine(stack);
	}
	size = sizeof(*record) + at_most(stack->length, MAX_RECORD_WORDS) * 8;
	if (!bpf_ringbuf_output(&mt_ring, record, size,
				is_urgent(record) ? BPF_RB_FORCE_WAKEUP : ring_flags(size)))
		return true;
	if (record->parts & PART_RULE_MISS)
		stack->mirrored = 0;
	record->parts = 0;
	return false;
}

static __always_inline bool lacks_rule(void)
{
	struct stack_scratch *stack = stack_scratch();

	return stack && (stack->record.parts & PART_RULE_MISS);
}
