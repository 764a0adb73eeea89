#include "collect/plan.h"

#include "base/units.h"
#include "collect/ibs.h"
#include "collect/lbr.h"
#include "collect/pebs.h"
#include "host/cpus.h"
#include "host/privileges.h"
#include "tables.h"

/* A prime, so that the timer does not keep step with the scheduler's tick or the target's own. */
#define DEFAULT_FREQUENCY 997
/* Few of the ops that IBS samples are loads that miss. */
#define DEFAULT_IBS_FREQUENCY 3989
#define MAX_DEFAULT_SAMPLES_PER_SECOND 64000
/* The kernel runs the timer no faster, but would report the shorter period. */
#define MIN_TIMER_PERIOD ((int)(NS_PER_SECOND / MAX_FREQUENCY))
/* A sample has up to 32 branch records. These hold a quarter second of them, if none repeats. */
#define BLOCKS_PER_HERTZ 8
#define MIN_BLOCK_CAPACITY 8192
#define MAX_BLOCK_CAPACITY 65536

#define HARDWARE (SOURCE_BIT(SOURCE_LOADS) | SOURCE_BIT(SOURCE_STORES))
#define NAMED_HARDWARE (HARDWARE | SOURCE_BIT(SOURCE_MEM))
#define GROUPS (SOURCE_BIT(SOURCE_MEM) | SOURCE_BIT(SOURCE_AUTO))

struct planner {
	struct plan *plan;
	const struct capture_options *options;
	const struct target *target;
	struct profile *profile;
	u64 max_frequency; /* by default */
	/* By source: why it is missing, on all CPUs or on some. */
	struct error causes[SOURCE_COUNT];
};

static u32 asked_for(const struct capture_options *options)
{
	return options->sources ?: SOURCE_BIT(SOURCE_AUTO);
}

bool plan__check_options(const struct capture_options *options, struct error *error)
{
	if (options->frequency && options->period)
		return fail_usage(error, "--freq and -c both set the rate; give one");
	if (options->ldlat && !(asked_for(options) & (GROUPS | SOURCE_BIT(SOURCE_LOADS))))
		return fail_usage(error, "--ldlat is for loads: give -e loads or -e mem with it");
	if (!options->allocs &&
	    (options->alloc_min_size || options->alloc_sample || options->alloc_budget))
		return fail_usage(error,
				  "--alloc-min-size, --alloc-sample and --alloc-budget bound "
				  "--allocs: give that too");
	if (options->allocs && options->target == TARGET_CPUS)
		return fail_usage(error, "--allocs patches the target's code, so it takes no -a or "
					 "-C: give -p PID, --container NAME or -- CMD");
	return true;
}

u32 plan__event(const struct plan *plan, enum source_id id)
{
	vec_for_each(chosen, &plan->chosen) {
		if (chosen->id == id)
			return chosen - plan->chosen.items;
	}
	return NO_EVENT;
}

static u64 frequency_of(const struct planner *planner, u64 usual)
{
	return planner->options->frequency ?: MAX(MIN(usual, planner->max_frequency), 1);
}

/* What a hardware period comes to is unknown, so the tables are sized for the frequency. */
static struct rate hardware_rate(const struct planner *planner, u64 usual)
{
	u64 period = planner->options->period, frequency = frequency_of(planner, usual);

	planner->plan->samples_per_second = planner->target->width * frequency;
	return (struct rate){ period, period ? 0 : frequency };
}

static void add_software(struct plan *plan, enum source_id id, u64 config, enum program_id program,
			 struct rate rate)
{
	struct trigger trigger = { .attr = trigger__attr(PERF_TYPE_SOFTWARE, config, rate),
				   .program = program,
				   .source = id };

	/* With PERF_SAMPLE_PERIOD, every fault would be a sample, whatever the period. */
	trigger.attr.sample_type = id == SOURCE_FAULTS ? PERF_SAMPLE_ADDR : 0;
	vec_push(&plan->triggers, trigger);
}

static bool add_stall(struct planner *planner, struct error *error)
{
	struct rate rate = { .period = planner->options->period
					       ?: NS_PER_SECOND / frequency_of(planner,
									       DEFAULT_FREQUENCY) };
	struct plan *plan = planner->plan;

	if (rate.period < MIN_TIMER_PERIOD)
		return fail_usage(error,
				  "-c %" PRIu64 " is too short for 'stall', whose period is in "
				  "nanoseconds and at least %d (use --freq, or -e faults)",
				  rate.period, MIN_TIMER_PERIOD);
	add_software(plan, SOURCE_STALL, PERF_COUNT_SW_CPU_CLOCK, PROGRAM_TIMER, rate);
	vec_push(&plan->chosen, (struct chosen_source){ SOURCE_STALL, rate, SOURCE_STALL });
	plan->samples_per_second =
		MAX(plan->samples_per_second, planner->target->width * NS_PER_SECOND / rate.period);
	return true;
}

static void add_faults(struct planner *planner)
{
	struct rate rate = { planner->options->period, planner->options->frequency };
	struct plan *plan = planner->plan;

	if (!rate.period && !rate.frequency)
		rate.period = 1;
	add_software(plan, SOURCE_FAULTS, PERF_COUNT_SW_PAGE_FAULTS_MIN, PROGRAM_MINOR_FAULT, rate);
	add_software(plan, SOURCE_FAULTS, PERF_COUNT_SW_PAGE_FAULTS_MAJ, PROGRAM_MAJOR_FAULT, rate);
	vec_push(&plan->chosen, (struct chosen_source){ SOURCE_FAULTS, rate, SOURCE_FAULTS });
}

static void add_pebs(struct planner *planner, const vec_pmu *cores, enum source_id id)
{
	struct rate rate = hardware_rate(planner, DEFAULT_FREQUENCY);
	enum program_id program = id == SOURCE_LOADS ? PROGRAM_PEBS_LOAD : PROGRAM_PEBS_STORE;
	struct plan *plan = planner->plan;
	size_t all = planner->target->cpus.len, covered = 0;

	error__set(&planner->causes[id], false, "no PMU lists those CPUs");
	vec_for_each(core, cores) {
		struct trigger trigger = trigger__on(core, &planner->target->cpus, id, program);

		if (!trigger.cpus.len ||
		    !pebs__find(core, rate, plan->ldlat, &trigger, &planner->causes[id])) {
			vec_free(&trigger.cpus);
			continue;
		}
		vec_for_each(earlier, &plan->triggers) {
			if (strcmp(earlier->pmu, core->name) == 0)
				pebs__make_room(earlier, &trigger);
		}
		covered += trigger.cpus.len;
		vec_push(&plan->triggers, trigger);
	}
	if (covered)
		vec_push(&plan->chosen, (struct chosen_source){ id, rate, id });
	if (covered && covered < all)
		profile__note(planner->profile, "No %s on %zu of the %zu CPUs: %s.",
			      sources__at(id)->name, all - covered, all,
			      planner->causes[id].message);
}

static void add_ibs(struct planner *planner, const struct pmu *pmu, u32 wanted)
{
	enum source_id first = wanted & SOURCE_BIT(SOURCE_LOADS) ? SOURCE_LOADS : SOURCE_STORES;
	struct trigger trigger = trigger__on(pmu, &planner->target->cpus, first, PROGRAM_IBS_OP);
	struct error *cause = &planner->causes[SOURCE_LOADS];
	struct rate rate = ibs__fit_rate(hardware_rate(planner, DEFAULT_IBS_FREQUENCY));
	struct plan *plan = planner->plan;
	bool usable;

	/* The hardware's filter for latency would drop every store. */
	usable = ibs__find(pmu, rate, wanted & SOURCE_BIT(SOURCE_STORES) ? 0 : plan->ldlat,
			   &trigger, cause);
	/* Silence proves nothing, so whoever names the source gets it. */
	if (usable && trigger.silent && (planner->options->sources & NAMED_HARDWARE))
		profile__note(planner->profile, "In a short trial, AMD IBS gave no samples.");
	else if (usable && trigger.silent)
		usable = fail(cause, "AMD IBS opens but gives no samples; a hypervisor or a "
				     "profiler may hold it");
	if (!usable) {
		planner->causes[SOURCE_STORES] = *cause;
		vec_free(&trigger.cpus);
		return;
	}
	vec_push(&plan->triggers, trigger);
	plan->cpus_only = trigger.cpus_only;
	for (enum source_id id = SOURCE_LOADS; id <= SOURCE_STORES; id++) {
		if (wanted & SOURCE_BIT(id))
			vec_push(&plan->chosen, (struct chosen_source){ id, rate, first });
	}
	if (rate.period != planner->options->period)
		profile__note(planner->profile,
			      "The period is %" PRIu64 ", the next that AMD IBS takes.",
			      rate.period);
	if (trigger.discards)
		profile__note(planner->profile,
			      "With --ldlat, this CPU samples only loads that miss L3.");
}

static bool lists_pebs(const vec_pmu *cores)
{
	vec_for_each(core, cores) {
		if (pebs__is_listed(core))
			return true;
	}
	return false;
}

/* Adds those of the `wanted` hardware sources that work, and leaves a cause for the others. */
static void add_hardware(struct planner *planner, u32 wanted)
{
	const struct capture_options *options = planner->options;
	struct plan *plan = planner->plan;
	AUTO_VEC vec_pmu cores = {};
	struct pmu ibs;

	pmu__find_cores(PMU_DIRECTORY, &cores);
	if (lists_pebs(&cores)) {
		plan->facility = "Intel PEBS";
		plan->ldlat = MAX(options->ldlat ?: PEBS_DEFAULT_LDLAT, PEBS_MIN_LDLAT);
		for (enum source_id id = SOURCE_LOADS; id <= SOURCE_STORES; id++) {
			if (wanted & SOURCE_BIT(id))
				add_pebs(planner, &cores, id);
			/* Stores alone, as a virtual machine may offer, tell less than the timer.
			 */
			if (!plan->chosen.len && !(options->sources & NAMED_HARDWARE))
				break;
		}
	} else if (pmu__find(PMU_DIRECTORY, IBS_PMU, &ibs)) {
		plan->facility = "AMD IBS";
		plan->ldlat = options->ldlat;
		add_ibs(planner, &ibs, wanted);
	} else {
		error__set(
			&planner->causes[SOURCE_LOADS], false, "%s",
			cpus__are_virtual()
				? "this virtual machine has no Intel PEBS or AMD IBS; bare "
				  "metal usually does"
				: "the kernel lists neither Intel PEBS nor AMD IBS for this CPU");
		planner->causes[SOURCE_STORES] = planner->causes[SOURCE_LOADS];
	}
}

static bool refuse(enum source_id id, const struct error *cause, struct error *error)
{
	return fail(error, "cannot sample '%s': %s (-e stall needs no PMU)", sources__at(id)->name,
		    cause->message);
}

/* A source that was named has to work. A group takes what there is, and says what there is not. */
static bool settle_hardware(struct planner *planner, u32 asked, struct error *error)
{
	const struct error *first_cause = &planner->causes[SOURCE_LOADS];
	struct plan *plan = planner->plan;

	add_hardware(planner, asked & GROUPS ? HARDWARE : asked & HARDWARE);
	for (enum source_id id = SOURCE_LOADS; id <= SOURCE_STORES; id++) {
		if (plan__event(plan, id) != NO_EVENT)
			continue;
		if (asked & SOURCE_BIT(id))
			return refuse(id, &planner->causes[id], error);
		if (plan->chosen.len && (asked & GROUPS))
			profile__note(planner->profile, "No %s: %s.", sources__at(id)->name,
				      planner->causes[id].message);
	}
	if (plan->chosen.len && planner->options->period && !(asked & NAMED_HARDWARE))
		profile__note(
			planner->profile,
			"Here -c counts hardware events; with -e stall it is in nanoseconds.");
	if (plan->chosen.len)
		return true;
	if (asked & SOURCE_BIT(SOURCE_MEM))
		return refuse(SOURCE_MEM, first_cause, error);
	profile__note(planner->profile, "Using stall%s: %s.",
		      planner->options->ldlat ? ", without --ldlat" : "", first_cause->message);
	return true;
}

static bool add_branches(struct planner *planner, struct error *error)
{
	u64 frequency = frequency_of(planner, DEFAULT_FREQUENCY),
	    size = planner->options->table_size;
	struct plan *plan = planner->plan;
	struct error cause;

	if (!lbr__add(&plan->triggers, &planner->target->cpus, frequency, &cause))
		return fail(
			error,
			"cannot keep branch records: %s (leave out -b: only IPC and Cycle need it)",
			cause.message);
	plan->block_capacity =
		size ? power_of_two_within(size, MIN_TABLE_SIZE, MAX_TABLE_SIZE)
		     : power_of_two_within(planner->target->width * frequency * BLOCKS_PER_HERTZ,
					   MIN_BLOCK_CAPACITY, MAX_BLOCK_CAPACITY);
	return true;
}

static int compare_chosen(const void *a, const void *b)
{
	return COMPARE(((const struct chosen_source *)a)->id,
		       ((const struct chosen_source *)b)->id);
}

bool plan__make(struct plan *plan, const struct capture_options *options,
		const struct target *target, struct profile *profile, struct error *error)
{
	u64 max_rate = MAX(privileges__sysctl("perf_event_max_sample_rate", 100000), 1);
	struct planner planner = {
		.plan = plan,
		.options = options,
		.target = target,
		.profile = profile,
		.max_frequency = MIN(MAX_DEFAULT_SAMPLES_PER_SECOND / target->width, max_rate)
	};
	u32 asked = asked_for(options);

	*plan = (struct plan){ .continuous = options->continuous };
	if (options->frequency > max_rate)
		return fail(error,
			    "cannot sample at %" PRIu64 " Hz: kernel.perf_event_max_sample_rate is "
			    "%" PRIu64 " (raise it, or lower --freq)",
			    options->frequency, max_rate);
	if ((asked & (HARDWARE | GROUPS)) && !settle_hardware(&planner, asked, error))
		return false;
	if ((asked & SOURCE_BIT(SOURCE_AUTO)) && !plan->chosen.len)
		asked |= SOURCE_BIT(SOURCE_STALL);
	if ((asked & SOURCE_BIT(SOURCE_STALL)) && !add_stall(&planner, error))
		return false;
	if (asked & SOURCE_BIT(SOURCE_FAULTS))
		add_faults(&planner);
	vec_sort(&plan->chosen, compare_chosen);
	if (options->branches && !add_branches(&planner, error))
		return false;
	vec_for_each(trigger, &plan->triggers) {
		trigger->full_rate = trigger__rate(trigger);
		/* Only the driver has the interrupt's registers, to walk the kernel's stack. */
		if (options->stacks && trigger->pmu[0] && trigger->source != NO_SOURCE)
			trigger->attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	}
	return true;
}

void plan__free(struct plan *plan)
{
	vec_free(&plan->chosen);
	vec_trigger__free(&plan->triggers);
}
