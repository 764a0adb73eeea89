#include "collect/sources.h"

#include <linux/perf_event.h>

#include "base/text.h"
#include "base/units.h"
#include "host/pmu.h"
#include "host/privileges.h"

/* A prime, so that the timer does not keep step with the scheduler's tick or the target's own. */
#define DEFAULT_FREQUENCY 997
#define MAX_DEFAULT_SAMPLES_PER_SECOND 64000
/* The kernel runs the timer no faster, but would report the shorter period. */
#define MIN_TIMER_PERIOD ((int)(NS_PER_SECOND / MAX_FREQUENCY))

static const struct source sources[] = {
	{
		.name = "stall",
		.summary = "CPU timer: instruction, op, data, share of CPU time",
		.kind = EVENT_STALL,
		.trigger_count = 1,
		.triggers = { { PERF_COUNT_SW_CPU_CLOCK, PROGRAM_TIMER } },
	},
	{
		.name = "faults",
		.summary = "page faults: instruction, data, minor or major",
		.kind = EVENT_FAULTS,
		.trigger_count = 2,
		.triggers = { { PERF_COUNT_SW_PAGE_FAULTS_MIN, PROGRAM_MINOR_FAULT },
			      { PERF_COUNT_SW_PAGE_FAULTS_MAJ, PROGRAM_MAJOR_FAULT } },
	},
	{ .name = "loads", .summary = "hardware samples of loads", .kind = EVENT_MEMORY },
	{ .name = "stores", .summary = "hardware samples of stores", .kind = EVENT_MEMORY },
};

#define STALL_BIT 1U
#define HARDWARE_BITS (1U << 2 | 1U << 3)

const struct source *sources__at(size_t index)
{
	return index < ARRAY_SIZE(sources) ? &sources[index] : NULL;
}

static bool parse_one(const char *name, u32 *set, struct error *error)
{
	static const struct {
		const char *name;
		u32 bits;
	} groups[] = { { "auto", STALL_BIT }, { "mem", HARDWARE_BITS } };
	struct suggestion suggestion = { .typed = name };
	u32 found = 0;

	array_for_each(source, sources) {
		found |= strcasecmp(name, source->name) == 0 ? 1U << (source - sources) : 0;
		suggestion__offer(&suggestion, source->name);
	}
	array_for_each(group, groups) {
		found |= strcasecmp(name, group->name) == 0 ? group->bits : 0;
		suggestion__offer(&suggestion, group->name);
	}
	*set |= found;
	if (!found && suggestion.best)
		return fail_usage(error, "unknown source '%s'; did you mean '%s'?", name,
				  suggestion.best);
	return found || fail_usage(error, "unknown source '%s' (see memtrace doctor)", name);
}

bool sources__parse(const char *list, u32 *set, struct error *error)
{
	CLEANUP(vec_string__free) vec_string names = {};

	text__split_list(list, &names);
	vec_for_each(name, &names) {
		if (!parse_one(*name, set, error))
			return false;
	}
	return names.len || fail_usage(error, "-e needs a source, such as stall or faults");
}

bool source__check(const struct source *source, struct error *error)
{
	const char *sampler;

	if (source->trigger_count)
		return true;
	sampler = pmu__memory_sampler();
	if (sampler)
		return fail(error,
			    "this machine has %s, but this version of memtrace cannot use it "
			    "(-e stall works without)",
			    sampler);
	return fail(error,
		    "%s Intel PEBS or AMD IBS, and this version of memtrace cannot use "
		    "them yet (they take bare metal or a VM with a full PMU; -e stall "
		    "works without)",
		    pmu__in_virtual_machine() ? "this virtual machine has no" : "this CPU has no");
}

bool sources__check_options(const struct capture_options *options, struct error *error)
{
	bool uses_timer = !options->sources || (options->sources & STALL_BIT);

	if (options->frequency && options->period)
		return fail_usage(error, "--freq and -c both set the rate; give one");
	if (uses_timer && options->period && options->period < MIN_TIMER_PERIOD)
		return fail_usage(error,
				  "-c %" PRIu64 " is too short for 'stall', whose period is in "
				  "nanoseconds and at least %d (use --freq, or -e faults)",
				  options->period, MIN_TIMER_PERIOD);
	return true;
}

static u64 timer_period(const struct capture_options *options, u32 cpus, u64 max_rate)
{
	u64 frequency = MIN(DEFAULT_FREQUENCY, MAX_DEFAULT_SAMPLES_PER_SECOND / cpus);

	if (options->period)
		return options->period;
	frequency = options->frequency ?: MIN(frequency, max_rate);
	return NS_PER_SECOND / MAX(frequency, 1);
}

bool sources__plan(const struct capture_options *options, u32 cpus, struct source_plan *plan,
		   struct error *error)
{
	u64 max_rate = MAX(privileges__sysctl("perf_event_max_sample_rate", 100000), 1);
	u32 set = options->sources ?: STALL_BIT;

	*plan = (struct source_plan){};
	if (options->frequency > max_rate)
		return fail(error,
			    "cannot sample at %" PRIu64 " Hz: kernel.perf_event_max_sample_rate is "
			    "%" PRIu64 " (raise it, or lower --freq)",
			    options->frequency, max_rate);
	array_for_each(source, sources) {
		struct chosen_source chosen = { source, options->period, options->frequency };

		if (!(set >> (source - sources) & 1))
			continue;
		if (!source__check(source, error))
			return fail(error, "cannot sample '%s': %s", source->name, error->message);
		if (source->kind == EVENT_STALL) {
			chosen = (struct chosen_source){ source,
							 timer_period(options, cpus, max_rate), 0 };
			plan->samples_per_second = cpus * NS_PER_SECOND / chosen.period;
		} else if (!chosen.period && !chosen.frequency) {
			chosen.period = 1;
		}
		plan->items[plan->len++] = chosen;
	}
	return true;
}
