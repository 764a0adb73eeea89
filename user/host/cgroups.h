/* Turns the cgroup v2 ids that BPF reports into paths. */
#pragma once

#include "base/table.h"

struct cgroups {
	struct table paths;
	char *mount_point; /* NULL without a v2 hierarchy */
};

void cgroups__init(struct cgroups *cgroups);
void cgroups__free(struct cgroups *cgroups);
/* The path of a cgroup that `pid` was in, or NULL if it is gone. */
const char *cgroups__path(struct cgroups *cgroups, u64 id, u32 pid);
