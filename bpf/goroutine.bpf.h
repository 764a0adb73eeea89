/* Finds the goroutine that a thread works for while it is on another stack. */
#pragma once

#include "context.bpf.h"
#include "goroutine.h"
#include "stacks.h"

/* Where m.curg can be: it moves with Go's version. */
#define FIRST_CURG_OFFSET 160
#define LAST_CURG_OFFSET 224
#define OUTERMOST_BYTES 8192

/* The start of the runtime's struct g. */
struct goroutine {
	__u64 stack_start, stack_end;
	__u64 unused[4];
	__u64 thread;
	__u64 saved_sp, saved_ip;
};
_Static_assert(__builtin_offsetof(struct goroutine, thread) == GO_THREAD &&
		       __builtin_offsetof(struct goroutine, saved_sp) == GO_SAVED_SP &&
		       __builtin_offsetof(struct goroutine, saved_ip) == GO_SAVED_IP,
	       "as the rules have it");

/* False unless `g` is a struct g, whose thread has a goroutine that `sp` is not in. */
__noinline int find_goroutine(struct goroutine_copy *copy, __u64 g, __u64 sp)
{
	struct goroutine current;
	__u64 thread, g0, at, start;

	/* A read that faults is slow, and most programs are not Go's. */
	if (!copy || g < 0x10000 || g % 8)
		return false;
	thread = user_word(g + GO_THREAD);
	g0 = thread >= 0x10000 ? user_word(thread) : 0;
	if (!g0 || user_word(g0 + GO_THREAD) != thread)
		return false;
	for (__u32 offset = FIRST_CURG_OFFSET; offset <= LAST_CURG_OFFSET; offset += 8) {
		at = user_word(thread + offset);
		if (!at || bpf_probe_read_user(&current, sizeof(current), (void *)at) ||
		    current.thread != thread)
			continue;
		if (sp - current.stack_start < current.stack_end - current.stack_start)
			return false;
		/* The saved sp may be an old one, so the outermost frames are always taken. */
		start = current.stack_end - OUTERMOST_BYTES;
		if (current.saved_sp - 16 > current.stack_start && current.saved_sp - 16 < start)
			start = current.saved_sp - 16;
		if (start < current.stack_start)
			start = current.stack_start;
		start &= -CHUNK_BYTES;
		*copy = (struct goroutine_copy){ { { g0 + GO_THREAD, thread },
						   { thread + offset, at },
						   { at + GO_SAVED_SP, current.saved_sp },
						   { at + GO_SAVED_IP, current.saved_ip } },
						 start,
						 current.stack_end - start };
		return true;
	}
	return false;
}
