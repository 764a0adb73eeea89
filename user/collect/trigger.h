/* A perf event as one run will open it, with the BPF program that takes its samples. */
#pragma once

#include <linux/perf_event.h>

#include "base/text.h"
#include "collect/sources.h"
#include "host/pmu.h"

enum program_id {
	PROGRAM_TIMER,
	PROGRAM_MINOR_FAULT,
	PROGRAM_MAJOR_FAULT,
	PROGRAM_PEBS_LOAD,
	PROGRAM_PEBS_STORE,
	PROGRAM_IBS_OP,
	PROGRAM_PEBS_LOAD_BRANCHES,
	PROGRAM_PEBS_STORE_BRANCHES,
	PROGRAM_BRANCHES,
	PROGRAM_COUNT,
};

/* Exactly one of the two is set. */
struct rate {
	u64 period;
	u64 frequency;
};

struct trigger {
	struct perf_event_attr attr;   /* all that does not depend on the target */
	struct perf_event_attr leader; /* of the group that it has to be in, if has_leader */
	struct rate full_rate;	       /* as the options ask; `attr` may be in a lower gear */
	bool has_leader;
	bool cpus_only; /* the kernel cannot have it follow a task */
	bool discards;	/* the hardware drops some samples, so its count says nothing of them */
	bool silent;	/* it opens, but gave no sample when it was tried */
	enum program_id program;
	/* IBS has one trigger, under the first of its sources. PROGRAM_BRANCHES has NO_SOURCE. */
	enum source_id source;

	/* A hardware event is opened on each of its PMU's CPUs. A software event has neither. */
	char pmu[PMU_NAME_SIZE];
	vec_u32 cpus;
};

typedef VEC(struct trigger) vec_trigger;

/* A hardware trigger, still without an attr, for those of `cpus` that the PMU serves. */
struct trigger trigger__on(const struct pmu *pmu, const vec_u32 *cpus, enum source_id source,
			   enum program_id program);
struct perf_event_attr trigger__attr(u32 type, u64 config, struct rate rate);
/* The same for hardware, asking for the memory fields in a way that keeps BPF in the path. */
struct perf_event_attr trigger__memory_attr(const struct pmu *pmu, const struct pmu_config *config,
					    struct rate rate);
/*
 * Opens and closes it, on one of its CPUs and on memtrace itself or, with cpus_only, on any task.
 * Returns 0 or an errno.
 */
int trigger__open(struct trigger *trigger);
/* The same, and settles on the form of weight that the kernel takes. */
int trigger__try(struct trigger *trigger);
/* Whether another event of its PMU can count while it does. */
bool trigger__runs_beside(struct trigger *trigger, struct perf_event_attr other);
struct rate trigger__rate(const struct trigger *trigger);
/* The samples a second on a busy CPU at some rate, or 0 if they depend on what it runs. */
double trigger__frequency(const struct trigger *trigger, struct rate rate);
/* Adds how perf would spell it. */
void trigger__spell(const struct trigger *trigger, struct writer *out);
void vec_trigger__free(vec_trigger *triggers);
