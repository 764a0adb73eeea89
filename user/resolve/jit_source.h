/* One process image's JIT map: where it is, whether to believe it, and when to read it. */
#pragma once

#include "resolve/processes.h"
#include "symbols/jit_map.h"

#define JIT_SOURCE_DESCRIPTORS 4
#define MAX_JIT_LINES(continuous) ((continuous) ? 1 << 16 : 1 << 22)
#define MAX_JIT_READING(continuous) ((continuous) ? 8 << 20 : 512 << 20)

enum jit_state {
	JIT_ABSENT,
	JIT_READ,
	JIT_STALE,
	JIT_OF_SUCCESSOR,
	JIT_FOREIGN,
	JIT_IRREGULAR,
	JIT_UNREADABLE,
	JIT_UNREACHED, /* its root is unknown */
	JIT_ELSEWHERE, /* the recording is another machine's */
	JIT_STATES,
};

struct jit_source {
	u32 pid;
	u64 start_time; /* with the pid, this finds its image */
	struct process_identity identity;
	int root, folder; /* a container's /tmp can outlive its place in the root */
	int memory;	  /* each is -1 if it cannot be had */

	struct jit_map map;
	enum jit_state state;
	struct stat seen;
	u64 looked;	/* what had been written by then is known */
	u64 next_look;	/* after a costly one */
	u64 last_date;	/* a later change is another process's; 0 if there is no such limit */
	u32 readings;	/* that found a change */
	bool has_ended; /* and had its last look */
};

/* `date_offset` turns a recording's times into dates; it is 0 for live processes. */
void jit_source__open(struct jit_source *source, struct processes *processes,
		      const struct space *space, s64 date_offset);
void jit_source__close(struct jit_source *source);
/* Reads what is new, unless it has ended or that has lately cost too much. */
void jit_source__look(struct jit_source *source, const struct processes *processes);
