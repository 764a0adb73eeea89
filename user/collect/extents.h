/* Keeps the kernel's lists of variables and mappings; see struct extent_list. */
#pragma once

#include "resolve/processes.h"

struct extents {
	struct extent_list *lists;
	/* The state of each list's process when it was filled. */
	struct extents_version {
		u64 start_time;
		u64 replacements;
	} versions[EXTENT_LISTS];
};

void extents__add(struct extents *extents, const struct space *space, struct range range);
/* Empties the lists of processes whose mappings have been replaced since. */
void extents__drop_stale(struct extents *extents, const struct processes *processes);
