#include "collect/pace.h"

#include "collect/collector_state.h"
#include "collect/gears.h"

/* Before any was timed: what a program takes, against the interrupt that runs it. */
#define PROGRAM_SHARE_OF_INTERRUPT 0.5
/* Where a period counts events, what a busy CPU may have of them in a second. */
#define LIKELY_FAULTS 2e4
#define LIKELY_HARDWARE_EVENTS 2e9

static void shift(struct collector *collector, u32 gear)
{
	struct profile *profile = collector->collection->profile;
	u32 before = collector->plan.gear;
	struct error error;

	gears__apply(&collector->plan, gear);
	if (!samplers__shift(&collector->attachment.samplers, &collector->plan,
			     &collector->programs, &collector->target, &error)) {
		gears__apply(&collector->plan, before);
		profile__note(profile, "The rate could not be changed: %s.", error.message);
	}
	for (size_t i = 0; i < profile->events.len; i++)
		profile->events.items[i]->period = collector->plan.chosen.items[i].rate.period;
}

double collector__set_pace(struct collector *collector, double pace)
{
	u32 gear = gears__find(&collector->plan, pace);

	if (gear != collector->plan.gear)
		shift(collector, gear);
	return gears__pace(&collector->plan, collector->plan.gear);
}

void collector__wake_by(struct collector *collector, u64 time)
{
	collector->wake_by = time;
}

u64 collector__estimate_cost(const struct collector *collector)
{
	double interrupt = (double)collector->prices.interrupt, sum = 0;
	double program = interrupt * PROGRAM_SHARE_OF_INTERRUPT;

	vec_for_each(trigger, &collector->plan.triggers) {
		double cpus =
			(double)(trigger->pmu[0] ? trigger->cpus : collector->target.cpus).len;
		double events = trigger->pmu[0] ? LIKELY_HARDWARE_EVENTS : LIKELY_FAULTS;
		double hertz = trigger__frequency(trigger, trigger->full_rate)
				       ?: events / (double)trigger->full_rate.period;

		if (trigger->source != SOURCE_FAULTS)
			sum += cpus * hertz * (interrupt + program);
		else if (trigger->program == PROGRAM_MINOR_FAULT)
			sum += cpus * hertz * program;
	}
	return (u64)sum;
}

static struct kernel_cost cost_so_far(const struct collector *collector)
{
	const struct samplers *samplers = &collector->attachment.samplers;
	const struct sideband *sideband = &collector->attachment.sideband;
	struct program_costs programs = programs__count_costs(&collector->programs);
	const struct prices *prices = &collector->prices;
	u64 interrupts = programs.interrupts + collector->unseen_interrupts;

	return (struct kernel_cost){
		.interrupts = interrupts,
		.interrupt_time =
			interrupts * prices->interrupt +
			programs.idle_interrupts * (prices->idle_interrupt - prices->interrupt),
		.program_time = programs.time + programs.faults * prices->fault,
		.record_time = (sideband->records + sideband__lost(sideband)) * prices->record +
			       sideband->inherited * prices->inherited +
			       samplers__count(samplers, SOURCE_FAULTS) * prices->fault +
			       programs.fork_time,
	};
}

struct run_health collector__health(const struct collector *collector)
{
	struct run_health health = { .cost = cost_so_far(collector),
				     .map_bytes = collector->residence.bytes,
				     .mapped_bytes = collector->residence.mapped_bytes,
				     .online_cpus = collector->target.online.len,
				     .cpu_changes = collector->hotplug.changes,
				     .processes = collector->attachment.sideband.images };

	vec_for_each(trigger, &collector->plan.triggers) {
		if (trigger->source != SOURCE_FAULTS)
			health.frequency = MAX(health.frequency,
					       trigger__frequency(trigger, trigger__rate(trigger)));
	}
	return health;
}
