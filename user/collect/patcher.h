/* Keeps the probes in the target's processes, and in no others, as they fork, exec and load code.
 */
#pragma once

#include "collect/heaps.h"
#include "collect/uprobes.h"
#include "resolve/processes.h"

struct probed_file {
	u32 key; /* the binary's id */
	struct allocator allocator;
	struct lane_set lanes; /* none if it has nothing to probe, or that failed */
	bool only_mappings;
};

struct patcher {
	struct uprobes *uprobes;
	struct processes *processes;
	struct heaps *heaps;
	struct profile *profile; /* for notes */
	bool may_hook_returns;
	bool follows_children;
	u32 held; /* a process that has allocated nothing yet, and cannot; or 0 */

	struct table files;
	struct table by_pid;
	VEC(struct leftover) leftovers;
	size_t descriptors;
	u64 patches_made; /* other than by inheritance */
	bool found_malloc;
	bool only_mappings;
	u64 cpu_time; /* of its processes while they were patched, as of the last survey */
};

/* The members up to `follows_children` must be set. */
void patcher__init(struct patcher *patcher);
/* Closes its events. */
void patcher__free(struct patcher *patcher);

/* Takes on a command, which has yet to run exec. */
void patcher__expect(struct patcher *patcher, u32 pid);
/* Follows a record of the side band, which the address spaces have been given. */
void patcher__follow(struct patcher *patcher, const struct record *record, u64 time);
/* Takes on the known processes that it does not have, and lets go of those that are gone. */
void patcher__survey(struct patcher *patcher);

/* Takes off all probes but those of mmap, mremap and munmap, which miss no call meanwhile. */
void patcher__keep_to_mappings(struct patcher *patcher);

/*
 * For a cgroup, whose `members` are in order: lets go of those that left, until they are back.
 * Their blocks stay known to samples before `time`, which the side band must have reached.
 */
void patcher__keep_to(struct patcher *patcher, const vec_u32 *members, u64 time);

/* What has been found in a file; NULL if it was not looked at. */
const struct allocator *patcher__allocator(const struct patcher *patcher,
					   const struct binary *file);
