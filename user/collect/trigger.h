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
	bool has_leader;
	bool cpus_only; /* the kernel cannot have it follow a task */
	bool discards;	/* the hardware drops some samples, so its count says nothing of them */
	bool silent;	/* it opens, but gave no sample when it was tried */
	enum program_id program;
	enum source_id source; /* IBS has one trigger, under the first of its sources */

	/* A hardware event is opened on each of its PMU's CPUs. A software event has neither. */
	char pmu[PMU_NAME_SIZE];
	vec_u32 cpus;
};

typedef VEC(struct trigger) vec_trigger;

struct perf_event_attr trigger__attr(u32 type, u64 config, struct rate rate);
/* The same for hardware, asking for the memory fields in a way that keeps BPF in the path. */
struct perf_event_attr trigger__memory_attr(const struct pmu *pmu, const struct pmu_config *config,
					    struct rate rate);
/*
 * Opens and closes it, on one of its CPUs and on memtrace itself or, with cpus_only, on any task.
 * Settles on the form of weight that the kernel takes. Returns 0 or an errno.
 */
int trigger__try(struct trigger *trigger);
/* Whether another event of its PMU can count while it does. */
bool trigger__runs_beside(struct trigger *trigger, struct perf_event_attr other);
/* Adds how perf would spell it. */
void trigger__spell(const struct trigger *trigger, struct writer *out);
void vec_trigger__free(vec_trigger *triggers);
