/* What one run will sample: the sources that work here, their rates and their perf events. */
#pragma once

#include "collect/target.h"
#include "collect/trigger.h"

struct chosen_source {
	enum source_id id;
	struct rate rate;
	enum source_id fed_by; /* the source whose triggers take its samples */
};

struct plan {
	VEC(struct chosen_source) chosen; /* entry N becomes event N */
	vec_trigger triggers;
	const char *facility;	/* the hardware in use, or NULL */
	u32 ldlat;		/* keep only loads that take more cycles; 0 for all */
	u32 block_capacity;	/* of the table for branch records; 0 if none are kept */
	bool cpus_only;		/* some trigger cannot follow a task */
	bool continuous;	/* its events are on CPUs, and change gear */
	u32 gear;		/* of the rates above; see gears.h */
	u64 samples_per_second; /* of the busiest event, with every CPU of the target busy */
};

/* Checks the options' sources and rate, as far as that takes no look at the machine. */
bool plan__check_options(const struct capture_options *options, struct error *error);
/* Notes in `profile` what it has to do without. Free the plan whether or not this succeeds. */
bool plan__make(struct plan *plan, const struct capture_options *options,
		const struct target *target, struct profile *profile, struct error *error);
void plan__free(struct plan *plan);

/* The number of a source's event, or NO_EVENT. */
u32 plan__event(const struct plan *plan, enum source_id id);
