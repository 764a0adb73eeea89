#include "collect/tracker.h"

#include "base/thread.h"
#include "collect/alloc_budget.h"
#include "collect/alloc_sites.h"
#include "collect/calibration.h"
#include "collect/hold.h"

/* 96 MiB. */
#define MAX_CHUNKS 32768
/* --alloc-sample leaves out no block of this size: one may have all the samples. */
#define ALWAYS_SAMPLED_BYTES (64 << 10)
#define SURVEY_INTERVAL (10 * NS_PER_MS)
#define ROLL_CALL_INTERVAL (250 * NS_PER_MS)
#define RELEASE_DELAY (200 * NS_PER_MS)
#define COMMAND_PATIENCE (2 * NS_PER_SECOND)
/* A later exec is held only this soon after it, and for no longer. */
#define EXEC_PATIENCE (50 * NS_PER_MS)

struct exec {
	u32 pid;
	u64 time;
	u64 name; /* hashed */
	u64 patches_before;
};

struct tracker {
	const struct capture_options *options;
	const struct target *target;
	struct programs *programs;
	struct resolver *resolver;
	struct uprobes uprobes;
	struct calibration calibration;
	struct patcher patcher;
	struct heaps heaps;
	struct alloc_sites sites;
	struct alloc_budget budget;

	u32 command;
	struct hold hold;
	VEC(struct exec) execs;
	struct table plain_programs; /* the names of those that were held for nothing */
	pthread_t releaser;	     /* of the calibration's lanes */
	bool has_releaser;

	u64 calibrated;
	u64 started;
	u64 next_survey;
	u64 next_roll_call;
	u64 known_losses;
	u64 random;
	/* How long after the start the budget was spent, or 0: by all probes, and by those left. */
	u64 narrowed;
	u64 came_off;
};

struct tracker *tracker__open(const struct capture_options *options, struct programs *programs,
			      struct error *error)
{
	struct tracker *tracker = NEW(struct tracker);

	tracker->options = options;
	tracker->programs = programs;
	programs->control->tracks_allocs = TRACK_ALL;
	if (!uprobes__open(&tracker->uprobes, programs, error) ||
	    !calibration__run(&tracker->calibration, &tracker->uprobes, error)) {
		tracker__free(&tracker);
		return NULL;
	}
	memset(programs->alloc_counters, 0,
	       programs->possible_cpus * sizeof(*programs->alloc_counters));
	return tracker;
}

static void take_off(struct tracker *tracker)
{
	tracker->programs->control->tracks_allocs = TRACK_NOTHING;
	if (tracker->resolver)
		tracker->resolver->processes.observer = (struct observer){};
	patcher__free(&tracker->patcher);
	if (tracker->has_releaser)
		pthread_join(tracker->releaser, NULL);
	tracker->has_releaser = false;
	uprobes__close(&tracker->uprobes);
}

void tracker__free(struct tracker **pointer)
{
	struct tracker *tracker = *pointer;

	if (!tracker)
		return;
	take_off(tracker);
	alloc_sites__free(&tracker->sites);
	heaps__free(&tracker->heaps);
	vec_free(&tracker->execs);
	table__free(&tracker->plain_programs);
	free(tracker);
	*pointer = NULL;
}

u64 tracker__call_cost(const struct tracker *tracker)
{
	const struct calibration *calibration = &tracker->calibration;

	return calibration->trap_time[TRAPS_EMULATED] +
	       calibration->trap_time[calibration->may_hook_returns ? TRAPS_RETURN : TRAPS_STEPPED];
}

static u64 now_of(const struct tracker *tracker)
{
	return processes__now(&tracker->resolver->processes);
}

static void observe(void *context, const struct record *record, u64 time)
{
	struct tracker *tracker = context;

	/* An exec may be among the lost records. */
	if (record->kind == RECORD_LOST)
		heaps__forget(&tracker->heaps, time);
	else if (record->kind != RECORD_MAPPING || record->mapping.executable)
		patcher__follow(&tracker->patcher, record, time);
	if (record->kind == RECORD_EXEC && tracker->command && record->pid != tracker->patcher.held)
		vec_push(&tracker->execs,
			 (struct exec){ record->pid, time, hash__text(record->comm),
					tracker->patcher.patches_made });
}

void tracker__begin(struct tracker *tracker, struct resolver *resolver, struct unwinder *unwinder,
		    const struct target *target)
{
	u32 command = target->kind == TARGET_COMMAND ? target->pids.items[0] : 0;

	tracker->target = target;
	tracker->resolver = resolver;
	tracker->command = command;
	tracker->calibrated = now_of(tracker);
	tracker->plain_programs = SET_OF(u64);
	heaps__init(&tracker->heaps, MAX_CHUNKS);
	tracker->patcher =
		(struct patcher){ .uprobes = &tracker->uprobes,
				  .processes = &resolver->processes,
				  .heaps = &tracker->heaps,
				  .profile = resolver->profile,
				  .may_hook_returns = tracker->calibration.may_hook_returns,
				  .follows_children = command != 0 };
	patcher__init(&tracker->patcher);
	alloc_sites__init(&tracker->sites, resolver, &tracker->patcher);
	if (tracker->options->stacks)
		alloc_sites__skip_wrappers(&tracker->sites, unwinder, tracker->programs);
	resolver->processes.observer = (struct observer){ observe, tracker };
	if (command) {
		patcher__expect(&tracker->patcher, command);
		hold__at_exec(&tracker->hold, (pid_t)command);
	}
	patcher__survey(&tracker->patcher);
	tracker->started = tracker->random = now_of(tracker);
}

/* True if it was held before its first allocation. */
static bool patch_held(struct tracker *tracker, u64 patience, sideband_reader *read_sideband,
		       void *context)
{
	bool in_time = hold__until_loaded(&tracker->hold, patience);

	tracker->patcher.held = in_time ? tracker->hold.pid : 0;
	read_sideband(context);
	tracker->patcher.held = 0;
	hold__release(&tracker->hold);
	return in_time;
}

/* The files of a new program are known only once they are mapped. */
static void hold_new_programs(struct tracker *tracker, sideband_reader *read_sideband,
			      void *context)
{
	if (tracker->hold.pid)
		patch_held(tracker, COMMAND_PATIENCE, read_sideband, context);
	read_sideband(context);
	for (size_t left = tracker->execs.len; left; left--) {
		struct exec exec = tracker->execs.items[0];

		vec_remove(&tracker->execs, 0, 1);
		if (now_of(tracker) < exec.time + EXEC_PATIENCE &&
		    !table__find(&tracker->plain_programs, &exec.name) &&
		    hold__now(&tracker->hold, (pid_t)exec.pid, exec.pid == tracker->command) &&
		    patch_held(tracker, EXEC_PATIENCE, read_sideband, context) &&
		    tracker->patcher.patches_made == exec.patches_before)
			table__intern(&tracker->plain_programs, &exec.name);
	}
}

static void *release_calibration(void *context)
{
	struct tracker *tracker = context;

	uprobes__release(&tracker->uprobes, tracker->calibration.lanes);
	return NULL;
}

static struct alloc_counters read_counters(const struct tracker *tracker)
{
	struct alloc_counters sum;

	for (int i = 0; i < ALLOC_COUNTERS; i++)
		sum.counts[i] = programs__count_allocs(tracker->programs, i);
	return sum;
}

static bool is_within_budget(struct tracker *tracker)
{
	struct alloc_counters counters = read_counters(tracker);

	return alloc_budget__allows(&tracker->budget, &counters, tracker->calibration.trap_time,
				    tracker->patcher.cpu_time,
				    tracker->options->alloc_budget ?: DEFAULT_ALLOC_BUDGET);
}

/* Nothing records that a process has left a cgroup. */
static void call_roll(struct tracker *tracker, u64 time)
{
	struct cgroup_members members = {};

	if (tracker->target->kind != TARGET_CGROUP || now_of(tracker) < tracker->next_roll_call)
		return;
	cgroup_dir__members(&tracker->target->cgroup, &members);
	vec_sort(&members.pids, compare_u32);
	patcher__keep_to(&tracker->patcher, &members.pids, time);
	vec_free(&members.pids);
	tracker->next_roll_call = now_of(tracker) + ROLL_CALL_INTERVAL;
}

/* The probes of mappings get a budget of their own. */
static void narrow(struct tracker *tracker)
{
	tracker->narrowed = now_of(tracker) - tracker->started;
	tracker->programs->control->tracks_allocs = TRACK_MAPPINGS;
	patcher__keep_to_mappings(&tracker->patcher);
	patcher__survey(&tracker->patcher);
	tracker->budget = (struct alloc_budget){ .counters = read_counters(tracker),
						 .cpu_time = tracker->patcher.cpu_time };
}

void tracker__step(struct tracker *tracker, sideband_reader *read_sideband, void *context)
{
	u64 before_reading = now_of(tracker);

	if (tracker->came_off)
		return;
	hold_new_programs(tracker, read_sideband, context);
	if (now_of(tracker) < tracker->next_survey)
		return;
	tracker->next_survey = now_of(tracker) + SURVEY_INTERVAL;
	call_roll(tracker, before_reading);
	patcher__survey(&tracker->patcher);
	/* The kernel opens no trace event meanwhile, so this waits for the start to be over. */
	if (!tracker->has_releaser && now_of(tracker) > tracker->started + RELEASE_DELAY)
		tracker->has_releaser =
			thread__start(&tracker->releaser, release_calibration, tracker);
	if (is_within_budget(tracker))
		return;
	if (!tracker->narrowed) {
		narrow(tracker);
		return;
	}
	tracker->came_off = now_of(tracker) - tracker->started;
	take_off(tracker);
}

/* A loss is counted before anything later enters the ring, so no sample gets past it. */
static void check_losses(struct tracker *tracker, u64 time)
{
	u64 losses = __atomic_load_n(&tracker->programs->control->allocs_lost, __ATOMIC_ACQUIRE);

	if (losses != tracker->known_losses)
		heaps__forget(&tracker->heaps, now_of(tracker));
	tracker->known_losses = losses;
	if (tracker->narrowed && time >= tracker->started + tracker->narrowed &&
	    !tracker->heaps.only_mappings)
		heaps__keep_to_mappings(&tracker->heaps);
	if (tracker->came_off && time >= tracker->started + tracker->came_off &&
	    tracker->heaps.blind_until != UINT64_MAX)
		heaps__forget(&tracker->heaps, UINT64_MAX);
}

static bool is_wanted(struct tracker *tracker, u64 size)
{
	const struct capture_options *options = tracker->options;

	return size >= options->alloc_min_size &&
	       (options->alloc_sample < 2 || size >= ALWAYS_SAMPLED_BYTES ||
		hash__mix(hash__mix(0, ++tracker->random), 0) % options->alloc_sample == 0);
}

void tracker__apply(struct tracker *tracker, const struct alloc_record *record, size_t size)
{
	bool gains = record->change != ALLOC_FREE && record->change != ALLOC_UNMAP;

	/* The calibration's records are older. */
	if (record->time < tracker->calibrated)
		return;
	check_losses(tracker, record->time);
	heaps__apply(&tracker->heaps, record,
		     gains ? alloc_sites__of(&tracker->sites, record, size,
					     is_wanted(tracker, record->size))
			   : SITE_LEFT_OUT);
}

/* `a[i - 1]` puts its anchor before `a`, in some other block. */
static bool is_sound(const struct sample *sample, const struct live_range *range)
{
	return !(sample->data_flags & DATA_ANCHOR) || sample->address == range->start ||
	       range->end - sample->address > ANCHOR_MARGIN;
}

u32 tracker__place(struct tracker *tracker, u32 place, const struct sample *sample)
{
	struct profile *profile = tracker->resolver->profile;
	struct place_key key = profile__place(profile, place)->key;
	const struct live_range *range = NULL;
	bool has_gaps = true;

	if (place == UNKNOWN_PLACE || key.kind == PLACE_KERNEL || key.kind == PLACE_STACK)
		return place;
	if (sample) {
		check_losses(tracker, sample->time);
		range = heaps__find(&tracker->heaps, sample->key.pid, sample->time, sample->address,
				    &has_gaps);
	}
	/* A program's own allocator may hand out a static array. */
	if (key.kind == PLACE_STATIC && !(range && range->kind == LIVE_BLOCK))
		return place;
	if (!range && has_gaps) {
		key.allocation = ALLOCATION_UNTRACKED;
	} else if (range && range->kind == LIVE_OLD) {
		key.allocation = ALLOCATION_BEFORE_ATTACH;
	} else if (range && range->site != SITE_NONE && is_sound(sample, range)) {
		key.allocation = ALLOCATION_AT_SITE;
		key.site = alloc_sites__charge(&tracker->sites, range->site);
	}
	return profile__add_place(profile, &key);
}

static void add_notes(const struct tracker *tracker, struct profile *profile)
{
	const struct alloc_tracking *ledger = &profile->info.allocs;
	bool is_long = ledger->cost >= 100 * NS_PER_MS;

	profile__note(profile,
		      "Allocator: %" PRIu64 " calls, %" PRIu64 " blocks tracked, %" PRIu64
		      " lost. The probes cost the target about %.*f %s of CPU time.",
		      ledger->calls, ledger->tracked, ledger->lost, is_long ? 1 : 2,
		      (double)ledger->cost / (is_long ? NS_PER_SECOND : NS_PER_MS),
		      is_long ? "s" : "ms");
	if (tracker->narrowed)
		profile__note(
			profile,
			"The probes of malloc were over budget and came off after %.1f s: later "
			"samples are (not tracked), except in mappings and in earlier blocks that "
			"have their own. --alloc-budget 100 keeps them on.",
			(double)tracker->narrowed / NS_PER_SECOND);
	if (tracker->came_off)
		profile__note(profile,
			      "Those of mmap came off too after %.1f s: all later samples are (not "
			      "tracked).",
			      (double)tracker->came_off / NS_PER_SECOND);
	if (tracker->known_losses)
		profile__note(profile, "memtrace fell behind the allocator: blocks from before "
				       "that are (not tracked).");
	if (tracker->heaps.crowded_out)
		profile__note(profile, "There were too many live blocks: some are (not tracked). "
				       "Try --alloc-min-size or --alloc-sample.");
	if (!tracker->patcher.found_malloc)
		profile__note(profile, "No malloc was found to probe: the target may be static and "
				       "stripped, 32-bit, or have a heap of its own, as Go has.");
}

void tracker__finish(struct tracker *tracker)
{
	struct profile *profile = tracker->resolver->profile;
	struct alloc_counters counters;

	take_off(tracker);
	check_losses(tracker, 0);
	counters = read_counters(tracker);
	profile->info.allocs = (struct alloc_tracking){
		.recorded = true,
		.calls = counters.counts[ALLOC_CALLS],
		.tracked = tracker->heaps.tracked,
		.lost = tracker->known_losses + tracker->heaps.crowded_out,
		.cost = alloc_budget__cost(&counters, tracker->calibration.trap_time),
	};
	add_notes(tracker, profile);
	alloc_sites__add_notes(&tracker->sites);
}
