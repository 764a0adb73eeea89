/* What to sample, and how. */
#pragma once

#include "base/vec.h"

enum target_kind {
	TARGET_NONE,
	TARGET_PROCESSES,
	TARGET_THREAD,
	TARGET_CPUS, /* all of them if `ids` is empty */
	TARGET_COMMAND,
	TARGET_CGROUP,
};

struct capture_options {
	enum target_kind target;
	vec_u32 ids; /* pids, one tid, or CPUs */
	char *const *command;
	const char *cgroup; /* for TARGET_CGROUP, one of these two */
	const char *container;

	u64 duration; /* in nanoseconds; 0 for no limit */
	u32 sources;  /* a bit for each entry of the source table; 0 for auto */
	u64 frequency;
	u64 period;
	u64 ldlat;	/* sample only loads that take more cycles; 0 for the usual */
	u64 table_size; /* 0 to choose one */

	bool allocs; /* probe the allocator */
	u64 alloc_min_size;
	u64 alloc_sample; /* keep one small block in so many; 0 for all */
	u64 alloc_budget; /* in percent of the target's CPU time; 0 for the usual */

	/*
	 * It runs for months at a low and changing rate: it wakes seldom, follows CPUs that come
	 * and go, counts its own cost, and forgets what has ended.
	 */
	bool continuous;
	bool branches; /* also keep the CPU's branch records */
	bool stacks;
	bool by_tid;
	bool by_cpu;
	bool wants_addresses; /* a report may show data addresses, so keep more of them */
	bool shows_addresses; /* one will */
};

#define DEFAULT_ALLOC_BUDGET 10
#define MAX_FREQUENCY 100000
#define MAX_LDLAT 65535
#define MIN_TABLE_SIZE 2
#define MAX_TABLE_SIZE (1 << 20)
