/* The perf events that run the BPF programs. */
#pragma once

#include "collect/plan.h"
#include "collect/programs.h"
#include "perfdata/ring.h"

struct reading {
	u64 count;
	u64 time_enabled;
	u64 time_running;
};

struct sampler {
	int fd;
	int tid;
	int cpu;
	u32 gear;
	u64 period; /* 0 if the kernel varies it */
	enum source_id source;
	bool leads; /* it only leads another's group */
	/* While its gear is not in use, it is disabled, and keeps the part of a period that it has.
	 */
	bool is_parked;
	struct reading parked_at;
};

/* What the events of a source have counted. */
struct tally {
	u64 count;
	double samples; /* that the count calls for */
	u64 time_enabled;
	u64 time_running;
};

/* BPF keeps all that it sees out of perf's ring, so a ring holds only news of what it did not. */
struct bypass_ring {
	struct perf_ring ring;
	int fd;
	int cpu;
	enum source_id source;
	bool owns_fd; /* its sampler is gone */
};

struct samplers {
	VEC(struct sampler) all;
	VEC(struct bypass_ring) rings;
	u64 bypassed[SOURCE_COUNT];
	u64 throttles[SOURCE_COUNT];
	struct tally closed[SOURCE_COUNT];
	struct tally before_window[SOURCE_COUNT];
	vec_u32 gears; /* that have events, the latest used last */
	u32 max_gears;
	/*
	 * Opening failed halfway through a group, as it does when the thread exits just then, or
	 * swaps its events with those of a thread that it has just made.
	 */
	bool disturbed;
	bool in_cgroup; /* set before opening: events on CPUs are for the target's cgroup alone */
};

/* The descriptors that it takes to sample one thread, or else all the target's CPUs. */
size_t samplers__descriptors(const struct plan *plan, const struct target *target, bool per_task);
/*
 * Starts every source on each of `tids`; or if that is NULL, on the target's CPUs. Events on a
 * command's thread start at its exec.
 */
bool samplers__open(struct samplers *samplers, const struct plan *plan,
		    const struct programs *programs, const struct target *target,
		    const vec_u32 *tids, struct error *error);
void samplers__close(struct samplers *samplers);

/* These three are for events on CPUs. This one starts those that a CPU is to have. */
bool samplers__open_cpu(struct samplers *samplers, const struct plan *plan,
			const struct programs *programs, const struct target *target, u32 cpu,
			struct error *error);
void samplers__close_cpu(struct samplers *samplers, u32 cpu);
/*
 * Goes on at the plan's new rates; or, on failure, as before. Each gear has events of its own:
 * PERF_EVENT_IOC_PERIOD would drop the period in progress, and a timer would go on reporting the
 * old one.
 */
bool samplers__shift(struct samplers *samplers, const struct plan *plan,
		     const struct programs *programs, const struct target *target,
		     struct error *error);

/* Brings `bypassed` and `throttles` up to date. */
void samplers__read_rings(struct samplers *samplers);
void samplers__stop(const struct samplers *samplers);
bool sampler__read(const struct sampler *sampler, struct reading *reading);
/* How long a thread has run since its events started. False if it has none. */
bool samplers__cpu_time(const struct samplers *samplers, u32 tid, u64 *time);
/* How many samples a source's own counts call for, at a fixed period. */
bool samplers__expected(const struct samplers *samplers, enum source_id source, u64 *samples);
/* What those counts add up to. */
u64 samplers__count(const struct samplers *samplers, enum source_id source);
/* The share of the time, 0 to 1, for which a hardware source had a counter. */
double samplers__running_share(const struct samplers *samplers, enum source_id source);
/* For events on CPUs: that share starts anew. */
void samplers__begin_window(struct samplers *samplers, enum source_id source);
