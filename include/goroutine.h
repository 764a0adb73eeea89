/*
 * Go runs C, the collector, the vDSO and signal handlers on other stacks than the goroutine's. A
 * walk that lacks a rule there needs a copy of that stack too, and of the words that lead to it.
 */
#pragma once

#include "unwind.h"

#define GOROUTINE_CHUNKS 64
#define GOROUTINE_WORDS 4

/* The stack's bytes follow it. */
struct goroutine_copy {
	struct {
		__u64 address;
		__u64 value;
	} words[GOROUTINE_WORDS]; /* g0.m, m.curg, curg.sched.sp and curg.sched.pc */
	__u64 address;
	__u64 size;
};
_Static_assert(sizeof(struct goroutine_copy) == 80, "no implicit padding");
