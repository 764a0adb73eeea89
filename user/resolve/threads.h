/* The threads of a recording and their names, which its samples do not carry. */
#pragma once

#include "base/strings.h"
#include "perfdata/record.h"

struct thread {
	u32 key; /* its tid */
	u32 pid;
	const char *comm; /* NULL if no record names it */
	u64 exit_time;	  /* 0 while it lives */
};

struct threads {
	struct table by_tid;
	struct strings *names;
	u32 exited;
};

void threads__init(struct threads *threads, struct strings *names);
void threads__free(struct threads *threads);

/* The pointer lasts until the next call on `threads`. */
struct thread *threads__get(struct threads *threads, u32 pid, u32 tid);
void threads__apply(struct threads *threads, const struct record *record, u64 time);
/* Drops the threads that exited before `time`, and adds the pids of the others to a table. */
void threads__forget(struct threads *threads, u64 time, struct table *pids);
