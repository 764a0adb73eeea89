/* A run under way: the drains, and the ends of its windows. */
#include "collect/collector_state.h"
#include "collect/ledger.h"

#define MAX_DRAIN_INTERVAL (250 * NS_PER_MS)
/* A continuous run looks at its rings and the CPUs this often, and at its tables more seldom. */
#define LOOK_INTERVAL NS_PER_SECOND
#define MAX_CONTINUOUS_DRAIN_INTERVAL (5 * NS_PER_SECOND)
/* News may wake it once in this time, for each 2 CPUs, and so many times in a row. */
#define WAKE_INTERVAL NS_PER_SECOND
#define URGENT_WAKE_INTERVAL (100 * NS_PER_MS) /* without records, /proc is all there is */
#define WAKE_BURST 16
/* When no process or code has been new for so long, and no table has filled, the tick is longer. */
#define CALM_AFTER (500 * NS_PER_MS)
#define CALM_TICK (25 * NS_PER_MS)
#define MAX_CUT_DRAINS 4
/* Only a step, or a suspend, sets the two clocks apart: NTP slews both. */
#define MAX_CLOCK_ERROR (50 * NS_PER_MS)

static void on_news(void *context, const void *record, size_t size)
{
	struct collector *collector = context;
	const struct news *news = record;

	if (news->kind == NEWS_PROCESS) {
		members__learn(&collector->members, news);
	} else if (news->kind == NEWS_LAYOUT) {
		layouts__learn(&collector->layouts, record);
		/* There may have been no record of its fork. */
		if (collector->attachment.sideband.filter)
			members__add(&collector->members, news->pid);
	} else if (news->kind != NEWS_BELL) {
		cgroups__learn(&collector->resolver.cgroups, news, size - NEWS_HEADER_BYTES);
	}
}

static void apply_records(struct collector *collector, u64 now)
{
	struct sideband *sideband = &collector->attachment.sideband;
	bool is_timed = collector->ration.limit > 0 && !sideband->is_withheld;
	u64 start = is_timed ? clock__thread() : 0;

	sideband__apply(sideband, &collector->target, &collector->resolver.processes, now);
	if (is_timed)
		collector->reading_time += clock__thread() - start;
}

static void apply_sideband(void *context)
{
	struct collector *collector = context;
	struct processes *processes = &collector->resolver.processes;
	u64 now = processes__now(processes);

	programs__consume_news(&collector->programs, on_news, collector);
	apply_records(collector, now);
	layouts__follow(&collector->layouts, processes, now);
	members__welcome(&collector->members, processes, now);
	extents__drop_stale(&collector->drain.extents, processes);
	stack_drain__refresh(&collector->drain.stacks);
}

static void on_ring_record(void *context, const void *record, size_t size)
{
	struct collector *collector = context;

	if (drain__record_time(record, size) > collector->attachment.sideband.applied_until)
		apply_sideband(collector);
	drain__ring_record(&collector->drain, record, size);
}

static void drain_tables(struct collector *collector)
{
	struct processes *processes = &collector->resolver.processes;
	u64 flip_time = processes__now(processes);
	u32 side = programs__flip(&collector->programs);

	apply_sideband(collector);
	samplers__read_rings(&collector->attachment.samplers);
	drain__side(&collector->drain, side);
	programs__consume_ring(&collector->programs, on_ring_record, collector);
	/* A program takes its timestamp before it looks at the side, so stay one drain behind. */
	processes__forget(processes, collector->previous_flip);
	stack_drain__forget(&collector->drain.stacks, collector->previous_flip);
	jit__forget(&collector->resolver, collector->previous_flip);
	collector->previous_flip = flip_time;
}

/* Lets the next news wake a continuous run, if that has not happened too often. */
static void allow_wake(struct collector *collector, u64 now)
{
	bool is_urgent = collector->attachment.sideband.is_withheld;
	u64 interval = MAX(2 * (is_urgent ? URGENT_WAKE_INTERVAL : WAKE_INTERVAL) /
				   MAX(collector->target.online.len, 2),
			   TICK);
	u32 *may_wake = &collector->programs.control->may_wake;

	if (__atomic_load_n(may_wake, __ATOMIC_RELAXED) ||
	    collector->wakes_paid > now + WAKE_BURST * interval)
		return;
	collector->wakes_paid = MAX(collector->wakes_paid, now) + interval;
	__atomic_store_n(may_wake, true, __ATOMIC_RELAXED);
}

static void look_at_cpus(struct collector *collector, u64 now)
{
	struct sampled_cpus run = { collector->options, &collector->target, &collector->plan,
				    &collector->programs, &collector->attachment };

	collector->next_look = now + LOOK_INTERVAL;
	if (hotplug__follow(&collector->hotplug, &run, collector->collection->profile))
		collector__list_rings(collector);
}

/* Of several processes, the others may run for long after one's pid has gone to a stranger. */
static void drop_ended_process(struct collector *collector, size_t index)
{
	if (collector->target.kind == TARGET_PROCESSES)
		programs__drop_pid(&collector->programs, collector->target.pids.items[index]);
}

/* Being woken is most of what a long run costs. */
static u64 tick_of(struct collector *collector, u64 now)
{
	u64 stirrings = collector->attachment.sideband.stirrings + collector->stirrings;
	bool is_calm;

	if (stirrings != collector->noted_stirrings)
		collector->calm_from = now + CALM_AFTER;
	collector->noted_stirrings = stirrings;
	is_calm = now >= collector->calm_from && !collector->tracker &&
		  !collector->options->stacks && !collector->resolver.jit.processes.len;
	return is_calm ? CALM_TICK : TICK;
}

static void wait_for_work(struct collector *collector, int wake_fd)
{
	bool continuous = collector->options->continuous;
	u64 now = clock__now();
	u64 until = MIN(continuous ? collector->next_look : now + tick_of(collector, now),
			collector->deadline);
	u64 left = MAX(MIN(until, collector->wake_by ?: UINT64_MAX), now) - now;
	struct timespec timeout = clock__timespec(left);

	if (continuous)
		allow_wake(collector, now);
	collector->waits.items[0].fd = wake_fd;
	ppoll(collector->waits.items, collector->waits.len, &timeout, NULL);
	/* The ring of a thread that has exited is always ready, but others still write to it. */
	vec_for_each(wait, &collector->waits) {
		struct pollfd *first_exit = collector->waits.items + collector->first_exit_wait;

		if (!(wait->revents & (wait >= first_exit ? POLLIN : POLLHUP)))
			continue;
		wait->fd = -1;
		if (wait >= first_exit)
			drop_ended_process(collector, (size_t)(wait - first_exit));
	}
}

static void do_what_is_due(struct collector *collector, u64 now)
{
	bool continuous = collector->options->continuous;

	if (now < collector->next_drain && !drain__is_due(&collector->drain) &&
	    !processes__are_crowded(&collector->resolver.processes)) {
		apply_sideband(collector);
		programs__consume_ring(&collector->programs, on_ring_record, collector);
		return;
	}
	collector->stirrings += now < collector->next_drain;
	/* Drain often at first, while a short-lived target can still be looked up in /proc. */
	collector->drain_interval =
		MIN(2 * collector->drain_interval,
		    continuous ? MAX_CONTINUOUS_DRAIN_INTERVAL : MAX_DRAIN_INTERVAL);
	collector->next_drain = now + collector->drain_interval;
	drain_tables(collector);
}

bool collector__step(struct collector *collector, int wake_fd)
{
	bool continuous = collector->options->continuous;
	u64 now;

	wait_for_work(collector, wake_fd);
	if (collector->tracker)
		tracker__step(collector->tracker, apply_sideband, collector);
	now = clock__now();
	collector->target_ended = target__has_ended(&collector->target);
	if (now >= collector->deadline || collector->target_ended)
		return false;
	if (now >= collector->wake_by)
		collector->wake_by = 0;
	if (continuous && now >= collector->next_look)
		look_at_cpus(collector, now);
	jit__follow(&collector->resolver);
	do_what_is_due(collector, now);
	if (continuous)
		collector__ration_records(collector);
	return true;
}

/* Reads the counters of the programs. True if they have stayed the same. */
static bool recount(struct collector *collector)
{
	const struct programs *programs = &collector->programs;
	bool is_same = true;

	for (u32 i = 0; i < collector->plan.chosen.len; i++) {
		struct event *event = collector->collection->profile->events.items[i];
		u64 wanted = ledger__count_wanted(programs, i);

		is_same &= event->expected == wanted;
		event->expected = wanted;
		event->lost[LOSS_TABLE_FULL] = programs__count(programs, i, COUNTER_TABLE_FULL);
		event->lost[LOSS_RING_FULL] = programs__count(programs, i, COUNTER_RING_FULL);
	}
	return is_same;
}

/*
 * Drains until no sample has come in the meantime, so that the counters stand for just the samples
 * that the window has. The last drain is then short, too, and the next pace is set soon after it.
 */
static void drain_to_the_count(struct collector *collector)
{
	int drains = 0;

	collector->next_drain = clock__now() + collector->drain_interval;
	recount(collector);
	do
		drain_tables(collector);
	while (!recount(collector) && ++drains < MAX_CUT_DRAINS);
}

static u64 unseen_of(const struct event *event)
{
	return event->lost[LOSS_SKIPPED] + event->lost[LOSS_BYPASSED];
}

/*
 * Adds to a window's own count of the programs' samples those that never reached a program. All
 * tasks' are a cost, but only the target's are a loss, where the programs can tell which those are.
 */
static void add_unseen(struct collector *collector, struct event *event, u32 index)
{
	if (event->kind != EVENT_FAULTS)
		collector->unseen_interrupts += unseen_of(event);
	if (event->kind == EVENT_MEMORY) {
		samplers__begin_window(&collector->attachment.samplers,
				       collector->plan.chosen.items[index].fed_by);
	} else {
		u64 skips = ledger__count_own_skips(&collector->programs, event->kind);

		event->lost[LOSS_SKIPPED] =
			event->has_expected ? skips - collector->noted_skips[index] : 0;
		collector->noted_skips[index] = skips;
	}
	event->expected = event->has_expected ? event->expected + unseen_of(event) : 0;
}

/* The window's samples and the run's ledger are in. */
static void close_window(struct collector *collector)
{
	struct profile *profile = collector->collection->profile;

	sideband__read_lost(&collector->attachment.sideband);
	profile->info.lost_mapping_records = sideband__lost(&collector->attachment.sideband);
	shares__take(&collector->shares, profile);
	resolver__name_containers(&collector->resolver);
	jit__finish(&collector->resolver);
	collector__add_notes(collector);
	if (!collector->options->continuous)
		return;
	for (u32 i = 0; i < profile->events.len; i++)
		add_unseen(collector, profile->events.items[i], i);
	collector->resolver.processes.maps_hidden = false;
	layouts__forget(&collector->layouts, &collector->resolver.processes);
}

/* Where the last window ended, unless the wall clock has been set since. */
static u64 start_time_after(const struct collector *collector, const struct profile *window)
{
	u64 end = window->info.start_time + window->info.duration;
	u64 before = clock__now(), wall = clock__wall() + collector->window_start;
	u64 after = clock__now();

	/* The thread can lose its CPU between the readings. */
	if (!collector->options->continuous ||
	    (end + after + MAX_CLOCK_ERROR >= wall && end + before <= wall + MAX_CLOCK_ERROR))
		return end;
	return wall - after;
}

struct profile *collector__cut(struct collector *collector)
{
	struct profile *window = collector->collection->profile, *next = profile__new();
	u64 now = clock__now();

	if (collector->options->continuous)
		look_at_cpus(collector, now);
	window->info.duration = now - collector->window_start;
	window->info.coverage = COVERAGE_WINDOW;
	samplers__read_rings(&collector->attachment.samplers);
	ledger__read_running(window, &collector->plan, &collector->programs,
			     &collector->attachment.samplers);
	if (collector->options->continuous)
		drain_to_the_count(collector);
	else
		drain_tables(collector);
	close_window(collector);

	collector->window_start = now;
	collector->collection->profile = next;
	for (size_t i = 0; i < collector->lasting_notes; i++)
		profile__note(next, "%s", window->info.notes.items[i]);
	collector__describe(collector);
	next->info.start_time = start_time_after(collector, window);
	next->info.clock_start = window->info.clock_start + window->info.duration;
	resolver__move_to(&collector->resolver, next);
	collector->drain.flood = flood__of(collector->options);
	drain__publish_limits(&collector->drain);
	return window;
}

void collector__finish(struct collector *collector)
{
	struct profile *profile = collector->collection->profile;
	bool is_only_window = collector->window_start == collector->started;

	samplers__stop(&collector->attachment.samplers);
	profile->info.duration = clock__now() - collector->window_start;
	if (!collector->target_ended || !is_only_window)
		profile->info.coverage = COVERAGE_WINDOW;
	else if (collector->options->target == TARGET_COMMAND)
		profile->info.coverage = COVERAGE_WHOLE;
	drain_tables(collector);
	if (collector->tracker)
		tracker__finish(collector->tracker);
	ledger__close(profile, &collector->plan, &collector->programs,
		      &collector->attachment.samplers);
	if (collector->options->continuous)
		recount(collector);
	namer__settle(collector->resolver.cgroups.namer);
	close_window(collector);
}

struct progress collector__progress(const struct collector *collector)
{
	struct progress progress = { .target = collector->target.title,
				     .elapsed = clock__now() - collector->started,
				     .target_ended = collector->target_ended };

	for (u32 event = 0; event < collector->plan.chosen.len; event++)
		progress.samples += ledger__count_wanted(&collector->programs, event);
	return progress;
}
