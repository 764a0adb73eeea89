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

void collector__limit_records(struct collector *collector, double limit)
{
	collector->ration.limit = limit;
}

static u64 record_time(const struct collector *collector)
{
	const struct sideband *sideband = &collector->attachment.sideband;
	u64 with_paths = sideband->records - sideband->plain_records + sideband__lost(sideband);

	return with_paths * collector->prices.record +
	       sideband->plain_records * collector->prices.plain_record;
}

static void withhold_records(struct collector *collector)
{
	struct sideband *sideband = &collector->attachment.sideband;

	sideband->is_withheld = true;
	vec_for_each(cpu, &collector->target.online)
		sideband__close_cpu(sideband, *cpu);
}

/* The ration asks again after each step, should a CPU refuse. */
static bool restore_records(struct collector *collector)
{
	struct sideband *sideband = &collector->attachment.sideband;
	struct processes *processes = &collector->resolver.processes;
	struct error ignored;

	sideband->is_withheld = false;
	vec_for_each(cpu, &collector->target.online) {
		if (!sideband__open_cpu(sideband, &collector->target, *cpu, &ignored)) {
			withhold_records(collector);
			return false;
		}
	}
	collector->layouts.unrecorded_until = processes__now(processes);
	processes__apply(processes, &(struct record){ .kind = RECORD_LOST },
			 collector->layouts.unrecorded_until);
	return true;
}

void collector__ration_records(struct collector *collector)
{
	struct sideband *sideband = &collector->attachment.sideband;
	struct record_use use = { clock__now(), record_time(collector) + collector->reading_time,
				  programs__count_costs(&collector->programs).forks,
				  collector->prices.record };
	bool allows = ration__allows(&collector->ration, &use);

	if (sideband->is_withheld)
		sideband->images += use.forks - collector->forks;
	collector->forks = use.forks;
	collector->lacked_records |= sideband->is_withheld || !allows;
	if (!allows && !sideband->is_withheld) {
		withhold_records(collector);
		collector->layouts.unrecorded_until = UINT64_MAX;
		collector->record_pauses++;
		collector__list_rings(collector);
	} else if (allows && sideband->is_withheld && restore_records(collector)) {
		collector__list_rings(collector);
	}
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

static u64 tuning_time(const struct collector *collector)
{
	u64 price = collector->prices.busy_second, busy = price ? cpus__busy_time() : 0;

	busy -= MIN(busy, collector->busy_at_start);
	return (u64)((double)busy / NS_PER_SECOND * (double)price);
}

static struct kernel_cost cost_so_far(const struct collector *collector)
{
	const struct samplers *samplers = &collector->attachment.samplers;
	struct program_costs programs = programs__count_costs(&collector->programs);
	const struct prices *prices = &collector->prices;
	u64 interrupts = programs.interrupts + collector->unseen_interrupts;

	return (struct kernel_cost){
		.interrupts = interrupts,
		.interrupt_time =
			interrupts * prices->interrupt +
			programs.idle_interrupts * (prices->idle_interrupt - prices->interrupt),
		.program_time = programs.time + programs.faults * prices->fault,
		.record_time = record_time(collector) +
			       samplers__count(samplers, SOURCE_FAULTS) * prices->fault +
			       programs.fork_time + tuning_time(collector),
	};
}

struct run_health collector__health(const struct collector *collector)
{
	struct run_health health = { .cost = cost_so_far(collector),
				     .map_bytes = collector->residence.bytes,
				     .mapped_bytes = collector->residence.mapped_bytes,
				     .online_cpus = collector->target.online.len,
				     .cpu_changes = collector->hotplug.changes,
				     .record_pauses = collector->record_pauses,
				     .missed_processes = collector->layouts.missed,
				     .lacks_records = collector->attachment.sideband.is_withheld,
				     .processes = collector->attachment.sideband.images };

	vec_for_each(trigger, &collector->plan.triggers) {
		if (trigger->source != SOURCE_FAULTS)
			health.frequency = MAX(health.frequency,
					       trigger__frequency(trigger, trigger__rate(trigger)));
	}
	return health;
}
