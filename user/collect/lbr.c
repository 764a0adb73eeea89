#include "collect/lbr.h"

#include "collect/perf_open.h"

#define CYCLES "cpu-cycles"
#define PROBE_FREQUENCY 1

/* The program that also reads branch records, or 0 if the events of this one cannot have any. */
static const enum program_id with_branches[PROGRAM_COUNT] = {
	[PROGRAM_PEBS_LOAD] = PROGRAM_PEBS_LOAD_BRANCHES,
	[PROGRAM_PEBS_STORE] = PROGRAM_PEBS_STORE_BRANCHES,
};

static bool are_listed(const vec_pmu *cores, struct error *error)
{
	vec_for_each(core, cores) {
		if (pmu__has(core, "caps", "branches"))
			return true;
	}
	return fail(error, "%s",
		    cpus__are_virtual() ? "this virtual machine has no LBR; bare metal usually does"
					: "the kernel lists no LBR for this CPU");
}

static bool ask_for_records(struct trigger *trigger, struct error *error)
{
	int code;

	/*
	 * With no privilege level named, the kernel takes the event's. That and any branch is also
	 * what the oldest PEBS demands at precise_ip 2, since it uses the records to find the IP.
	 */
	trigger->attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
	trigger->attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
	code = trigger__open(trigger);
	return !code || perf__explain_refusal(trigger->pmu, code, error);
}

static bool add_side_event(vec_trigger *triggers, const struct pmu *core, const vec_u32 *cpus,
			   u64 frequency, struct error *error)
{
	struct pmu_config config;
	struct trigger trigger;

	if (!pmu__encode_event(core, CYCLES, &config, error))
		return false;
	trigger = trigger__on(core, cpus, NO_SOURCE, PROGRAM_BRANCHES);
	if (!trigger.cpus.len) {
		vec_free(&trigger.cpus);
		return true;
	}
	trigger.attr =
		trigger__attr(core->type, config.words[0], (struct rate){ .frequency = frequency });
	/* A guest's addresses mean nothing in its host. */
	trigger.attr.exclude_guest = true;
	vec_push(triggers, trigger);
	return ask_for_records(&triggers->items[triggers->len - 1], error);
}

bool lbr__add(vec_trigger *triggers, const vec_u32 *cpus, u64 frequency, struct error *error)
{
	AUTO_VEC vec_pmu cores = {};
	bool are_carried = false;

	pmu__find_cores(PMU_DIRECTORY, &cores);
	if (!are_listed(&cores, error))
		return false;
	vec_for_each(trigger, triggers) {
		if (!with_branches[trigger->program])
			continue;
		if (!ask_for_records(trigger, error))
			return false;
		trigger->program = with_branches[trigger->program];
		are_carried = true;
	}
	if (are_carried)
		return true;
	vec_for_each(core, &cores) {
		if (!add_side_event(triggers, core, cpus, frequency, error))
			return false;
	}
	return true;
}

bool lbr__probe(struct error *error)
{
	CLEANUP(vec_trigger__free) vec_trigger triggers = {};
	AUTO_VEC vec_u32 cpus = {};

	return cpus__online(&cpus, error) && lbr__add(&triggers, &cpus, PROBE_FREQUENCY, error);
}
