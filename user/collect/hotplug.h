/* Follows CPUs that come and go. The kernel ends the events of one that goes, for good. */
#pragma once

#include "collect/attach.h"

struct hotplug {
	vec_u64 lives;	 /* by CPU: see cpus__life(); 0 while it is offline */
	vec_u32 waiting; /* those that are online, but whose events could not be opened yet */
	u64 changes;
};

/* What it works on. */
struct sampled_cpus {
	const struct capture_options *options;
	struct target *target;
	struct plan *plan;
	const struct programs *programs;
	struct attachment *attachment;
};

/* Before any event is opened. */
void hotplug__init(struct hotplug *hotplug, const struct target *target);
void hotplug__free(struct hotplug *hotplug);
/* Closes and opens events as needed, and notes that in `window`. True if any ring may be new. */
bool hotplug__follow(struct hotplug *hotplug, const struct sampled_cpus *run,
		     struct profile *window);
