/* What /proc says of a process. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct task_status {
	u32 pid; /* of its process */
	bool exited;
	bool busy; /* running, ready to run, or in a wait that is the kernel's own */
	char comm[64];
};

/* False if there is no such task. */
bool process__status(u32 tid, struct task_status *status);

/* What tells a process's own files from others'. */
struct process_identity {
	u32 inner_pid; /* in its own pid namespace */
	u32 uids[2];   /* the real one, and that for files */
	u64 born;      /* in nanoseconds since 1970, at the earliest */
};

/* False if there is no such process. */
bool process__identify(u32 pid, struct process_identity *identity);
/* Adds the ids of a process's threads. */
void process__threads(u32 pid, vec_u32 *tids);
/* An O_PATH descriptor for a thread's root, or -1 with errno. */
int process__open_root(u32 tid);
/* A thread that still has a root and mappings, which a main thread loses on exit. Else `pid`. */
u32 process__living_thread(u32 pid);
/* Fails if /proc is missing, or shows the pids of another namespace. */
bool process__check_procfs(struct error *error);

/* One mapping, from /proc or from a perf record. */
struct mapping {
	u64 start;
	u64 end;
	u64 offset;
	u64 device;
	u64 inode;	/* 0 if it has none, or the record does not say */
	u64 generation; /* of the inode; 0 if unknown */
	u64 mapped_by;	/* nanoseconds since 1970, at the latest; 0 if it is from /proc */
	bool executable;
	bool shared;
	const char *path;     /* or a name such as "[stack]", or "" */
	const char *build_id; /* in hex, where a recording gives one; else NULL */
};

typedef void mapping_visitor(void *context, const struct mapping *mapping);

/* Visits the mappings of a process in address order. False, with errno, if they are hidden. */
bool process__visit_mappings(u32 pid, mapping_visitor *visit, void *context);
/* Parses a line of a maps file, which `mapping` then points into. */
bool mapping__parse(char *line, struct mapping *mapping);
/* Whether it is the vDSO of a 64-bit process, which is the one that we have. */
bool mapping__is_wide_vdso(const struct mapping *mapping);
/* Cuts off what the kernel appends to the path of a deleted file. True if it was there. */
bool mapping__trim_deleted(char *path);

/* Opens the memory of a process for reading, which neither stops nor traces it. */
int process__open_memory(u32 pid);
