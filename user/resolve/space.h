/* The address space of one process image. */
#pragma once

#include "resolve/timeline.h"
#include "symbols/binaries.h"

struct space {
	u32 pid;
	struct mapper mapper;
	u64 start_time; /* 0 if it ran before sampling began */
	u64 exit_time;	/* 0 until its main thread exits */
	u64 gone_since; /* 0 until all its threads are found gone */
	bool superseded;
	char comm[COMM_LENGTH];
	struct space *previous; /* the image that had this pid before */
	u32 image;		/* its number in the profile, or NO_ID */

	struct timeline mappings;
	struct timeline modules;
	u32 changes;	  /* the mapping records so far */
	u32 code_changes; /* those of them that mapped code */
	bool complete;	  /* every record since an exec or a look at /proc has been seen */
	u64 checked;	  /* when /proc was last read */
	u64 first_check;  /* 0 until then */
	u64 next_check;
	u64 last_needed;   /* the count of `uses` when a sample or a fork last did */
	u32 checked_spans; /* how many mappings it had when /proc was last read */
	u64 read_at; /* when it, or what it was forked from, was first read from /proc; or 0 */
};

/* `parent` is what a fork copies, or NULL. */
struct space *space__new(u32 pid, u64 start_time, const struct space *parent);
/* Frees an image and all before it. */
void space__free(struct space *space);

/* Drops the mappings that were gone before `time`. */
void space__forget(struct space *space, u64 time);
size_t space__bytes(const struct space *space);
/* Forgets all its mappings. */
void space__clear(struct space *space);

/* Applies a perf record. */
void space__map(struct space *space, struct binaries *binaries, const struct mapping *mapping,
		u64 time);
/* Says whether records of a process have been written but not yet applied. */
struct backlog {
	bool (*has_records)(void *context, u32 pid);
	void *context;
};

/*
 * Compares with /proc, since munmap and mremap leave no record. What changed is unknown since the
 * last check. False, with errno, if the maps cannot be read.
 */
bool space__check(struct space *space, struct binaries *binaries, struct backlog backlog, u64 now);
/*
 * Whether to look at /proc with no sign that anything has changed: once early, to find what the
 * loader has unmapped while the process lives, and then each time that its age has doubled.
 */
bool space__is_due_for_check(const struct space *space, u64 time);
