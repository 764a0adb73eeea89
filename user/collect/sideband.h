/* The perf events that report mmap, exec, fork and exit. They never interrupt anything. */
#pragma once

#include "collect/members.h"
#include "collect/target.h"
#include "perfdata/ring.h"
#include "resolve/processes.h"
#include "tables.h"

struct sideband_ring {
	struct perf_ring ring;
	int fd;
	u32 cpu;
};

struct sideband_event {
	int fd;
	u32 cpu;
	u64 lost; /* as last read */
};

struct sideband {
	VEC(struct sideband_ring) rings; /* one for each CPU */
	VEC(struct sideband_event) events;
	vec_u8 pending;
	u64 applied_until; /* every record before this time has been applied */
	u64 lost;	   /* as records have told */
	u64 lost_as_read;
	bool was_full;
	bool is_withheld; /* no CPU is to have an event */

	/* What its cost is worked out from. */
	u64 records;
	u64 plain_records; /* those of them with no path */
	u64 images;
	u64 stirrings; /* records of the target, except those that only map data */

	bool continuous;	/* set before opening: events count their lost records */
	bool in_cgroup;		/* likewise: events on CPUs are for the target's cgroup alone */
	bool eager;		/* likewise: each record wakes the reader */
	struct members *filter; /* optional: whose records matter, where the kernel cannot tell */
	const struct sample_stamps *stamps; /* optional: see unsampled.h */
};

/* Watches each of `tids` on every CPU; or if that is NULL, everything on every CPU. */
bool sideband__open(struct sideband *sideband, const struct target *target, const vec_u32 *tids,
		    struct error *error);
void sideband__close(struct sideband *sideband);
/* These two are for events on CPUs. */
bool sideband__open_cpu(struct sideband *sideband, const struct target *target, u32 cpu,
			struct error *error);
void sideband__close_cpu(struct sideband *sideband, u32 cpu);
/* Brings that count up to date. The record of a loss comes only once there is another to write. */
void sideband__read_lost(struct sideband *sideband);
u64 sideband__lost(const struct sideband *sideband);
/* Moves what the rings hold to `pending`. */
void sideband__take_rings(struct sideband *sideband);
/* For struct backlog, whose context is the side band. */
bool sideband__has_records(void *context, u32 pid);
/* Applies the target's records up to `now`, which has passed, in order. */
void sideband__apply(struct sideband *sideband, const struct target *target,
		     struct processes *processes, u64 now);
