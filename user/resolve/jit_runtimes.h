/* The runtimes that write JIT maps, and how to make each do so. */
#pragma once

#include "resolve/space.h"

struct jit_runtime {
	const char *files[3];	/* how the name of its program or library starts */
	const char *flags;	/* with which it writes a map */
	bool takes_snapshots;	/* on jcmd's demand, in place of a log */
	const char *frame_flag; /* without which its code keeps no frame pointers */
};

/* One with no files, if it is none that is known. */
const struct jit_runtime *jit_runtimes__of(const struct space *space);
/* Whether a live process has the runtime's `frame_flag` on its command line. */
bool jit_runtime__keeps_frames(const struct jit_runtime *runtime, u32 pid);
/* Whether a file is V8's, whose map names the builtins in it. */
bool jit_runtimes__has_builtins(const struct binary *file);
