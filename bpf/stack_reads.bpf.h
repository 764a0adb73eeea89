/*
 * Reads words of a user stack in a few large copies, and leaves a trail of them. Faults that come
 * fast come from a loop, and if those words are still the same, so are the callers.
 */
#pragma once

#include "context.bpf.h"
#include "unwind.h"

#define STACK_PAGE_BYTES 4096
/* A copy is fastest between whole cache lines. */
#define LINE_BYTES 64
#define COPIED_BYTES (32 << 10)
#define MAX_STRETCHES 8
#define MAX_STRETCH_BYTES 8192
/* A return address and a bp for each frame. */
#define MAX_TRAIL (2 * MAX_USER_FRAMES)
#define CLUES_PER_CALL 64

/* A part of the stack whose pages were all present. */
struct stretch {
	__u64 start;
	__u64 size;
	__u64 offset; /* in the copy */
};

struct clue {
	__u64 offset; /* in the copy */
	__u64 word;
};

struct stack_reads {
	__u64 top; /* where the stack probably ends */
	__u64 count;
	__u64 clues; /* more than MAX_TRAIL if the trail is not whole */
	struct stretch latest;
	struct stretch before; /* the first of the last walk, which is likely to be needed again */
	struct stretch stretches[MAX_STRETCHES];
	__u64 copy[COPIED_BYTES / 8] __attribute__((aligned(LINE_BYTES)));
	struct clue trail[MAX_TRAIL];
};
_Static_assert(MAX_TRAIL * sizeof(struct clue) >= MAX_STRETCH_BYTES,
	       "the verifier bounds an offset and a size apart, so it needs room after the copy");

static __always_inline bool stack_reads__fetch(struct stack_reads *reads,
					       const struct stretch *part)
{
	return !bpf_probe_read_user((char *)reads->copy + at_most(part->offset, COPIED_BYTES),
				    at_most(part->size, MAX_STRETCH_BYTES), (void *)part->start);
}

static __always_inline __u64 stack_reads__copied(const struct stack_reads *reads, __u64 offset)
{
	return reads->copy[offset / 8 % (COPIED_BYTES / 8)];
}

/* Where to stop reading: a page further on may be absent, and a read that faults is slow. */
static __always_inline __u64 stack_reads__end(const struct stack_reads *reads, __u64 address)
{
	__u64 end = (address | (STACK_PAGE_BYTES - 1)) + 1;

	if (address - reads->before.start < reads->before.size)
		return reads->before.start + reads->before.size;
	return reads->top - address < end - address ? (reads->top | (LINE_BYTES - 1)) + 1 : end;
}

/* Makes the latest stretch one that has this address. */
__noinline int stack_reads__reach(struct stack_reads *reads, __u64 address)
{
	struct stretch *latest, part;
	__u64 end;

	if (!reads)
		return false;
	latest = &reads->latest;
	end = stack_reads__end(reads, address);
	part.start = latest->start + latest->size;
	part.offset = latest->offset + latest->size;
	if (!reads->count || address - part.start >= STACK_PAGE_BYTES ||
	    end - latest->start > MAX_STRETCH_BYTES ||
	    end - latest->start > COPIED_BYTES - latest->offset) {
		part.start = address & -LINE_BYTES;
		if (reads->count++ >= MAX_STRETCHES ||
		    end - part.start > COPIED_BYTES - part.offset) {
			reads->clues = MAX_TRAIL + 1;
			part.offset = 0;
		}
		*latest = (struct stretch){ part.start, 0, part.offset };
	}
	part.size = end - part.start;
	if (!stack_reads__fetch(reads, &part)) {
		reads->stretches[0].size = 0;
		return false;
	}
	latest->size += part.size;
	reads->stretches[(reads->count - 1) % MAX_STRETCHES] = *latest;
	return true;
}

/* 0 if it cannot be read, which is of no use as an address either. */
static __always_inline __u64 stack_reads__word(struct stack_reads *reads, __u64 address)
{
	const struct stretch *latest = &reads->latest;
	struct clue clue;

	if (address % sizeof(clue.word) ||
	    (address - latest->start >= latest->size && !stack_reads__reach(reads, address)))
		return 0;
	clue.offset = latest->offset + address - latest->start;
	clue.word = stack_reads__copied(reads, clue.offset);
	reads->trail[reads->clues++ % MAX_TRAIL] = clue;
	return clue.word;
}

/* The main thread's stack ends at its arguments, and another thread's at its control block. */
static __always_inline __u64 bytes_to_top(__u64 sp)
{
	struct task_struct *task = current_task();
	__u64 main = task->mm->start_stack - sp, other = task->thread.fsbase - sp;

	return main < other ? main : other;
}

static __always_inline void stack_reads__begin(struct stack_reads *reads, __u64 sp,
					       bool is_same_process)
{
	reads->top = sp + bytes_to_top(sp);
	reads->before = reads->stretches[0];
	reads->before.size *= is_same_process;
	reads->latest = (struct stretch){};
	reads->count = reads->clues = reads->stretches[0].size = 0;
}

/* Whether the copy has the words of so many clues from `first` on. */
__noinline int stack_reads__clues_hold(const struct stack_reads *reads, __u32 first)
{
	const struct clue *clues;
	__u64 difference = 0;

	if (!reads)
		return false;
	clues = &reads->trail[at_most(first, MAX_TRAIL - CLUES_PER_CALL)];
#pragma clang loop unroll(disable)
	for (__u64 i = 0; i < CLUES_PER_CALL && first + i < reads->clues; i++)
		difference |= stack_reads__copied(reads, clues[i].offset) ^ clues[i].word;
	return !difference;
}

/* Whether the stack still has every word that the last walk read of it. */
static __always_inline bool stack_reads__trail_holds(struct stack_reads *reads)
{
	if (reads->clues > MAX_TRAIL)
		return false;
	for (__u32 i = 0; i < MAX_STRETCHES && i < reads->count; i++) {
		if (!stack_reads__fetch(reads, &reads->stretches[i]))
			return false;
	}
	for (__u32 first = 0; first < MAX_TRAIL && first < reads->clues; first += CLUES_PER_CALL) {
		if (!stack_reads__clues_hold(reads, first))
			return false;
	}
	return true;
}
