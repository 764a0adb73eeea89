/* Turns the addresses of a call stack into the profile's frames. */
#pragma once

#include "resolve/resolver.h"
#include "stacks.h"

/* A stack as it was taken. */
struct raw_stack {
	const __u64 *frames; /* innermost first, as unwind__frame() has them */
	u32 count;
	u32 kernel_frames; /* the first so many */
	enum stack_cut cut;
	bool starts_at_interrupt; /* see struct stack_head */
};

struct frames {
	struct resolver *resolver;
	struct known_frame *known; /* a cache of fixed size, made on first use */
};

void frames__free(struct frames *frames);
/* Empties the cache. It must not outlive the resolver's profile. */
void frames__forget(struct frames *frames);

/* The profile's number for a stack, which has a mark if it is cut. */
u32 frames__resolve(struct frames *frames, struct space *space, const struct raw_stack *stack,
		    struct time_range times);
