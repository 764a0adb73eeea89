/* Finds the cgroup of the container, pod or systemd unit that a user has named. */
#pragma once

#include "base/text.h"
#include "host/cgroup_dir.h"

/* Adds to `title` what it is: "container web". An error lists the candidates. */
bool container_search__find(struct cgroup_dir *cgroup, const struct hierarchies *hierarchies,
			    const char *given, struct writer *title, struct error *error);

/* Adds the name of each that is running. */
void container_search__names(const struct hierarchies *hierarchies, vec_string *names);

struct container_counts {
	size_t containers;
	size_t named; /* those of them whose runtime's state was found */
	size_t pods;
	size_t units;
};

/* Counts those that are running. */
struct container_counts container_search__count(const struct hierarchies *hierarchies);
