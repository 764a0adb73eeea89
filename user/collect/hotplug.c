#include "collect/hotplug.h"

static u64 *life_of(struct hotplug *hotplug, u32 cpu)
{
	while (hotplug->lives.len <= cpu)
		vec_push(&hotplug->lives, 0);
	return &hotplug->lives.items[cpu];
}

void hotplug__init(struct hotplug *hotplug, const struct target *target)
{
	vec_for_each(cpu, &target->online)
		*life_of(hotplug, *cpu) = cpus__life(*cpu);
}

void hotplug__free(struct hotplug *hotplug)
{
	vec_free(&hotplug->lives);
	vec_free(&hotplug->waiting);
}

static void copy_cpus(vec_u32 *to, const vec_u32 *from)
{
	vec_splice(to, 0, to->len, from->items, from->len);
}

/* Which CPUs are to have which events. */
static void plan_for(const struct sampled_cpus *run, const vec_u32 *online)
{
	const vec_u32 *named = &run->options->ids;
	struct target *target = run->target;

	copy_cpus(&target->online, online);
	target->cpus.len = 0;
	vec_for_each(cpu, online) {
		if (target->kind != TARGET_CPUS || !named->len || vec_contains(named, *cpu))
			vec_push(&target->cpus, *cpu);
	}
	vec_for_each(trigger, &run->plan->triggers) {
		struct pmu pmu;

		if (!trigger->pmu[0] || !pmu__find(PMU_DIRECTORY, trigger->pmu, &pmu))
			continue;
		copy_cpus(&trigger->cpus, &target->cpus);
		pmu__keep_own_cpus(&pmu, &trigger->cpus);
	}
}

static void detach(const struct sampled_cpus *run, u32 cpu)
{
	samplers__close_cpu(&run->attachment->samplers, cpu);
	sideband__close_cpu(&run->attachment->sideband, cpu);
}

/* A CPU is listed as online a moment before it takes events, so a failure is tried again. */
static void attach_waiting(struct hotplug *hotplug, const struct sampled_cpus *run,
			   struct profile *window)
{
	size_t left = 0;

	vec_for_each(cpu, &hotplug->waiting) {
		struct error error;

		if (!*life_of(hotplug, *cpu))
			continue;
		if (sideband__open_cpu(&run->attachment->sideband, run->target, *cpu, &error) &&
		    samplers__open_cpu(&run->attachment->samplers, run->plan, run->programs,
				       run->target, *cpu, &error))
			continue;
		detach(run, *cpu);
		profile__note(window, "CPU %u was not sampled for a while: %s.", *cpu,
			      error.message);
		hotplug->waiting.items[left++] = *cpu;
	}
	hotplug->waiting.len = left;
}

static bool follow_cpu(struct hotplug *hotplug, const struct sampled_cpus *run, u32 cpu, u64 life,
		       struct profile *window)
{
	u64 *known = life_of(hotplug, cpu);

	if (*known == life)
		return false;
	if (*known) {
		hotplug->changes++;
		detach(run, cpu);
		profile__note(window, "CPU %u went offline.", cpu);
	}
	if (life) {
		hotplug->changes++;
		vec_push_once(&hotplug->waiting, cpu);
		profile__note(window, "CPU %u came online; up to a second of it was not sampled.",
			      cpu);
	}
	*known = life;
	return true;
}

bool hotplug__follow(struct hotplug *hotplug, const struct sampled_cpus *run,
		     struct profile *window)
{
	AUTO_VEC vec_u32 online = {};
	size_t waiting = hotplug->waiting.len, next = 0;
	bool changed = false;
	struct error ignored;

	if (!cpus__online(&online, &ignored))
		return false;
	for (u32 cpu = 0; cpu < hotplug->lives.len || next < online.len; cpu++) {
		bool is_online = next < online.len && online.items[next] == cpu;

		next += is_online;
		changed |= follow_cpu(hotplug, run, cpu, is_online ? cpus__life(cpu) : 0, window);
	}
	if (changed || waiting) {
		plan_for(run, &online);
		attach_waiting(hotplug, run, window);
	}
	return changed || hotplug->waiting.len < waiting;
}
