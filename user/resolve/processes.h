/* Which image each pid stood for, over time. */
#pragma once

#include "perfdata/record.h"
#include "resolve/space.h"

/* Hears of each record once it is applied. */
struct observer {
	void (*follow)(void *context, const struct record *record, u64 time);
	void *context;
};

struct process {
	u32 key;
	struct space *latest;
};

struct processes {
	struct table by_pid;
	struct binaries *binaries;
	struct backlog backlog;	  /* optional */
	struct observer observer; /* optional */
	s64 clock_offset;	  /* the kernel's clock, less ours */
	u64 next_release;	  /* of the files that no process maps any more */
	u64 next_aging;
	u64 uses;
	u32 files_kept;	  /* by the last release */
	size_t new_bytes; /* about, in images since processes__forget() */
	bool maps_hidden; /* some process's maps could not be read for lack of privilege */
};

void processes__init(struct processes *processes, struct binaries *binaries, s64 clock_offset);
void processes__free(struct processes *processes);

/* Records must come in the order of their times. */
void processes__apply(struct processes *processes, const struct record *record, u64 time);
/* The image that a pid stood for at some time. It lives until processes__forget(). */
struct space *processes__at(struct processes *processes, u32 pid, u64 time);
/* The latest image of a pid, or NULL. */
struct space *processes__latest(const struct processes *processes, u32 pid);
/* Visits the latest image of each pid. `visit` must add no pid. */
void processes__visit(const struct processes *processes,
		      void (*visit)(void *context, const struct space *space), void *context);
/*
 * Compares a live image with /proc, unless that was done since `time`, or so lately that it would
 * cost too much. True if it did.
 */
bool processes__recheck(struct processes *processes, struct space *space, u64 time);
/* No more samples will come from before `time`. */
void processes__forget(struct processes *processes, u64 time);
/* Whether so many have begun since then that it is worth a drain to be rid of those that ended. */
bool processes__are_crowded(const struct processes *processes);
/* Lets go of the files that no image maps, and that have no samples. */
void processes__release_files(struct processes *processes);
void processes__forget_image_numbers(struct processes *processes);
/* For a recording: drops the processes that have exited, but for those in a table of pids. */
void processes__keep_only(struct processes *processes, const struct table *pids);

/* The time on the clock that samples and records use. */
u64 processes__now(const struct processes *processes);
