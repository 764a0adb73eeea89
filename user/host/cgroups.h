/* The cgroups of samples: their paths, and the names of their containers. */
#pragma once

#include "base/table.h"
#include "base/vec.h"
#include "host/namer.h"
#include "news.h"

struct cgroups {
	struct table paths;  /* by hierarchy and id */
	struct table chosen; /* by the key of a sample */
	struct namer *namer;
	const char *v2_mount; /* set if BPF sends no news, so that paths have to be looked up */
	u32 kept;	      /* how many paths were left by the last purge */
	bool is_purging;
	bool prefers_v1; /* the user has named a cgroup there */
};

/*
 * The mount of all of v2, if that and /proc give these processes' cgroups as BPF would; else NULL.
 * The programs load sooner without their part for cgroups.
 */
const char *cgroups__plain_mount(const vec_u32 *pids, u32 v1_hierarchy);

void cgroups__init(struct cgroups *cgroups);
void cgroups__free(struct cgroups *cgroups);
/* Takes news of a cgroup, whose names fill `size` bytes. */
void cgroups__learn(struct cgroups *cgroups, const struct news *news, size_t size);
/* With `v2_mount`, notes the cgroup that a process is in now. */
void cgroups__learn_from_process(struct cgroups *cgroups, u32 pid);
/* The path for the key of a sample, or NULL. On a hybrid host, the one that names a container. */
const char *cgroups__path(struct cgroups *cgroups, u64 key, u32 pid);
/*
 * For the end of each window. Once there are many paths it returns true, and BPF must then tell of
 * cgroups anew. The next call drops those that have had no sample since.
 */
bool cgroups__forget(struct cgroups *cgroups);
