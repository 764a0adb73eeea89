/* .debug_frame, for code that was built with -g and without unwind tables. */
#pragma once

#include "symbols/binary.h"
#include "unwind.h"

/* The sections lately used, of binaries or of their local debug files. All zeros is none. */
struct debug_frames {
	VEC(struct debug_frame *) held;
	size_t bytes;
};

/* As cfi__rule(). */
bool debug_frames__rule(struct debug_frames *frames, struct binary *binary, u64 address,
			struct unwind_rule *rule);
void debug_frames__free(struct debug_frames *frames);
