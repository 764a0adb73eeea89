#include "collect/gears.h"

#include <math.h>

#include "base/units.h"
#include "collect/ibs.h"

#define GEARS_PER_HALVING 4
/* Where the rate is a count of events, and so its frequency unknown: one part in 4,096. */
#define SLOWEST_COUNTED_GEAR (12 * GEARS_PER_HALVING)
/* Up to this many periods must not come to whole ticks, within one part in TICK_CLEARANCE. */
#define LONGEST_RESONANCE 4
#define TICK_CLEARANCE 32
#define TIMER_PERIOD_STEP 1009

static bool keeps_step(u64 period)
{
	static const u64 tick_rates[] = { 1000, 300, 250, 100 };

	array_for_each(hertz, tick_rates) {
		u64 tick = NS_PER_SECOND / *hertz, clearance = tick / TICK_CLEARANCE;

		for (u64 span = period; span <= LONGEST_RESONANCE * period; span += period) {
			if (span > clearance && (span + clearance) % tick < 2 * clearance)
				return true;
		}
	}
	return false;
}

static bool is_prime(u64 number)
{
	for (u64 factor = 2; factor <= MIN(number / factor, UINT16_MAX); factor++) {
		if (number % factor == 0)
			return false;
	}
	return true;
}

static u64 prime_from(u64 number)
{
	while (!is_prime(number))
		number++;
	return number;
}

struct rate gears__rate(struct rate full, enum program_id program, u32 gear)
{
	double slowdown = exp2((double)gear / GEARS_PER_HALVING);
	u64 period = (u64)ceil(fmin((double)full.period * slowdown, 0x1p62));

	if (!gear)
		return full;
	if (full.frequency)
		return (struct rate){ .frequency =
					      MAX((u64)((double)full.frequency / slowdown), 1) };
	if (program == PROGRAM_IBS_OP)
		return (struct rate){ .period = IBS_PERIOD_STEP *
						prime_from(period / IBS_PERIOD_STEP + 1) };
	if (program != PROGRAM_TIMER)
		return (struct rate){ .period = prime_from(period) };
	while (keeps_step(period))
		period += TIMER_PERIOD_STEP;
	return (struct rate){ .period = period };
}

static const struct trigger *trigger_of(const struct plan *plan, const struct chosen_source *chosen)
{
	const struct trigger *trigger = plan->triggers.items;

	while (trigger->source != chosen->fed_by)
		trigger++;
	return trigger;
}

double gears__pace(const struct plan *plan, u32 gear)
{
	const struct trigger *first = trigger_of(plan, plan->chosen.items);
	struct rate full = first->full_rate, rate = gears__rate(full, first->program, gear);

	return full.frequency ? (double)rate.frequency / (double)full.frequency
			      : (double)full.period / (double)rate.period;
}

/* The one at which every source is down to about a sample a second. */
static u32 slowest_gear(const struct plan *plan)
{
	double slowest = 0;

	vec_for_each(trigger, &plan->triggers) {
		double hertz = trigger__frequency(trigger, trigger->full_rate);

		slowest = fmax(slowest,
			       hertz > 0 ? GEARS_PER_HALVING * log2(hertz) : SLOWEST_COUNTED_GEAR);
	}
	return (u32)slowest;
}

u32 gears__find(const struct plan *plan, double pace)
{
	u32 gear = 0, slowest = slowest_gear(plan);

	/* A pace that was handed out gives the same gear, also after some arithmetic. */
	while (gear < slowest && !(gears__pace(plan, gear) <= pace * (1 + 1e-9)))
		gear++;
	return gear;
}

void gears__apply(struct plan *plan, u32 gear)
{
	plan->gear = gear;
	vec_for_each(trigger, &plan->triggers) {
		struct rate rate = gears__rate(trigger->full_rate, trigger->program, gear);

		trigger->attr.sample_period = rate.frequency ?: rate.period;
		trigger->leader.sample_period = trigger->attr.sample_period;
	}
	vec_for_each(chosen, &plan->chosen)
		chosen->rate = trigger__rate(trigger_of(plan, chosen));
}
