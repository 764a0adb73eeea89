#include "collect/pebs.h"

#include <errno.h>

#include "collect/perf_open.h"
#include "host/cpus.h"

#define LOADS "mem-loads"
#define STORES "mem-stores"
/* Where this is listed, the kernel refuses loads unless it leads their group. */
#define LOADS_LEADER "mem-loads-aux"
#define HIGHEST_PRECISION 3

bool pebs__is_listed(const struct pmu *core)
{
	return pmu__has(core, "events", LOADS) || pmu__has(core, "events", STORES);
}

static struct perf_event_attr attr_for(const struct pmu *core, const struct pmu_config *config,
				       struct rate rate)
{
	struct perf_event_attr attr = trigger__memory_attr(core, config, rate);

	/* A guest's addresses mean nothing in its host. */
	attr.exclude_guest = true;
	return attr;
}

static bool encode(const struct pmu *core, struct rate rate, u32 ldlat, struct trigger *trigger,
		   struct error *error)
{
	bool loads = trigger->program == PROGRAM_PEBS_LOAD;
	struct pmu_config config;

	if (!pmu__encode_event(core, loads ? LOADS : STORES, &config, error) ||
	    (loads && !pmu__set_term(core, "ldlat", ldlat, &config, error)))
		return false;
	trigger->attr = attr_for(core, &config, rate);
	trigger->has_leader = loads && pmu__has(core, "events", LOADS_LEADER);
	if (!trigger->has_leader)
		return true;
	if (!pmu__encode_event(core, LOADS_LEADER, &config, error))
		return false;
	trigger->leader = attr_for(core, &config, rate);
	return true;
}

bool pebs__find(const struct pmu *core, struct rate rate, u32 ldlat, struct trigger *trigger,
		struct error *error)
{
	int code = 0;

	if (!encode(core, rate, ldlat, trigger, error))
		return false;
	/* caps/max_precise is for the PMU; an event, or its period, can lower the limit. */
	for (int precision = HIGHEST_PRECISION; precision > 0; precision--) {
		trigger->attr.precise_ip = trigger->leader.precise_ip = precision;
		code = trigger__try(trigger);
		if (!code)
			return true;
	}
	if (code == EOPNOTSUPP)
		return fail(error, "%s lists memory events, but PEBS is off%s", core->name,
			    cpus__are_virtual() ? " in this virtual machine" : "");
	return perf__explain_refusal(core->name, code, error);
}

void pebs__make_room(struct trigger *loads, struct trigger *stores)
{
	struct perf_event_attr lower = stores->attr;

	/* Some cores have a single counter for the highest level. The next is still exact. */
	lower.precise_ip = HIGHEST_PRECISION - 1;
	if (stores->attr.precise_ip == HIGHEST_PRECISION &&
	    !trigger__runs_beside(loads, stores->attr) && trigger__runs_beside(loads, lower))
		stores->attr = lower;
}
