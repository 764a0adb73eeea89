/* A continuous run on a child of this program, whose own CPU time and faults are the truth. */
#include <linux/sched.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/text.h"
#include "base/units.h"
#include "collect/collector_state.h"
#include "collect/command.h"
#include "collect/pace.h"
#include "collect/sources.h"
#include "profile/event.h"
#include "unit.h"

#define PATIENCE (60 * NS_PER_SECOND)
#define FLOOD_MAPPINGS 50000

struct run {
	struct capture_options options;
	struct collection collection;
	struct collector *collector;
	pid_t child;

	/* Of the windows so far. */
	u64 end_time;
	u64 period;
	u64 skipped_period;
	double variance; /* of `period`, at most */
	u64 unbalanced;
	u64 strays; /* windows with a sample of the pace before */
	u64 windows;
};

static void spin(void)
{
	for (volatile u64 turns = 0;;)
		turns++;
}

static void map_and_touch(int protection)
{
	volatile u8 *page = mmap(NULL, PAGE_BYTES, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (protection)
		*page = 1;
	munmap((void *)page, PAGE_BYTES);
}

static void fault(void)
{
	for (;;)
		map_and_touch(PROT_READ | PROT_WRITE);
}

static void flood(void)
{
	for (int i = 0; i < FLOOD_MAPPINGS; i++)
		map_and_touch(PROT_NONE);
	for (;;)
		raise(SIGSTOP);
}

static void start(struct run *run, enum source_id source)
{
	struct error error;

	run->options.sources = SOURCE_BIT(source);
	run->options.continuous = true;
	collection__init(&run->collection);
	run->collector = collector__start(&run->options, run->child, &run->collection, &error);
	if (!run->collector)
		assert_string_equal(error.message, "");
}

static pid_t stopped_child(void (*work)(void))
{
	pid_t child = fork();

	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		raise(SIGSTOP);
		work();
	}
	waitpid(child, NULL, WUNTRACED);
	return child;
}

/* The child is left stopped. */
static void start_on(struct run *run, void (*work)(void), enum source_id source)
{
	run->child = stopped_child(work);
	run->options.target = TARGET_PROCESSES;
	vec_push(&run->options.ids, run->child);
	start(run, source);
}

static void start_command(struct run *run, char *const *words)
{
	struct command command;
	struct error error;

	assert_true(command__prepare(&command, words, &error));
	run->options = (struct capture_options){ TARGET_COMMAND, .command = words };
	run->child = command.pid;
	start(run, SOURCE_STALL);
	assert_true(command__start(&command, &error));
}

static struct rusage end_child(const struct run *run)
{
	struct rusage usage;

	kill(run->child, SIGKILL);
	wait4(run->child, NULL, 0, &usage);
	return usage;
}

static void run__free(struct run *run)
{
	collector__free(&run->collector);
	collection__free(&run->collection);
	vec_free(&run->options.ids);
}

static void add_window(struct run *run, const struct profile *window)
{
	const struct event *event = window->events.items[0];
	struct totals totals = event__all_totals(event);

	if (run->end_time)
		assert_int_equal(window->info.start_time, run->end_time);
	run->end_time = window->info.start_time + window->info.duration;
	run->period += totals.period;
	run->skipped_period += event->lost[LOSS_SKIPPED] * event->period;
	run->variance += (double)(totals.samples + 1) * pow((double)event->period, 2);
	assert_true(event->has_expected);
	run->unbalanced += event->expected != totals.samples + event__lost(event);
	run->strays += totals.period != totals.samples * event->period;
	run->windows++;
}

/* False once the target has ended. */
static bool step_for(const struct run *run, u64 duration)
{
	u64 end = clock__now() + duration;

	collector__wake_by(run->collector, end);
	do {
		if (!collector__step(run->collector, -1))
			return false;
	} while (clock__now() < end);
	return true;
}

/* Changes the pace after each window, which is about as long as the longest period. */
static void take_windows(struct run *run, u32 count, u32 paces, u64 duration)
{
	u64 seed = 1;

	collector__set_pace(run->collector, 0.25);
	for (u32 i = 0; i < count && step_for(run, duration); i++) {
		CLEANUP(profile__free) struct profile *window = collector__cut(run->collector);

		collector__set_pace(run->collector,
				    0.25 / (double)(1 + random_below(&seed, paces)));
		add_window(run, window);
	}
}

static void finish(struct run *run)
{
	collector__finish(run->collector);
	add_window(run, run->collection.profile);
	assert_in_range(run->unbalanced, 0, 2);
}

/* The variance is that of samples at random moments, which a timer stays under. */
static void assert_sums_to(const struct run *run, u64 truth)
{
	u64 noise = (u64)(4 * sqrt(run->variance));

	assert_in_range(truth, run->period - MIN(run->period, noise),
			run->period + run->skipped_period + noise);
}

static u64 cpu_time(struct rusage usage)
{
	return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * NS_PER_SECOND +
	       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
}

TEST(periods_add_up_to_cpu_time_while_the_pace_changes)
{
	CLEANUP(run__free) struct run run = {};
	struct run_health health;
	u64 truth;

	start_on(&run, spin, SOURCE_STALL);
	assert_true(collector__health(run.collector).frequency < 2);
	kill(run.child, SIGCONT);
	take_windows(&run, 150, 3, 10 * NS_PER_MS);
	truth = cpu_time(end_child(&run));
	finish(&run);
	assert_sums_to(&run, truth);
	assert_true(run.strays < run.windows / 2);

	health = collector__health(run.collector);
	assert_true(health.frequency > 60 && health.frequency < 250);
	assert_true(health.cost.interrupts >= run.period / (16 * NS_PER_MS));
	assert_true(health.cost.interrupt_time > 100 * health.cost.interrupts);
	assert_true(health.cost.program_time > health.cost.interrupts);
	assert_true(health.mapped_bytes > 1 << 20 && health.map_bytes > 1 << 20);
}

TEST(periods_add_up_to_the_faults_through_more_gears_than_stay_open)
{
	CLEANUP(run__free) struct run run = {};
	u64 truth;

	start_on(&run, fault, SOURCE_FAULTS);
	kill(run.child, SIGCONT);
	take_windows(&run, 60, 100, 5 * NS_PER_MS);
	truth = end_child(&run).ru_minflt;
	finish(&run);
	/* Some came before the attach. */
	run.skipped_period += 200;
	assert_sums_to(&run, truth);
	assert_int_equal(collector__health(run.collector).cost.interrupts, 0);
}

TEST(children_that_live_under_a_period_have_their_share)
{
	char *const words[] = { "sh", "-c", "for i in $(seq 600); do /bin/true; done", NULL };
	CLEANUP(run__free) struct run run = {};
	struct rusage usage;

	start_command(&run, words);
	take_windows(&run, UINT32_MAX, 2, 50 * NS_PER_MS);
	wait4(run.child, NULL, 0, &usage);
	finish(&run);
	assert_sums_to(&run, cpu_time(usage));
	assert_in_range(collector__health(run.collector).processes, 1200, 1210);
}

TEST(a_late_sample_counts_only_the_whole_periods_that_it_missed)
{
	static const struct {
		u64 count, period, missed;
	} samples[] = {
		{ 1000, 100, 0 }, { 1190, 100, 0 }, { 1200, 100, 0 }, { 1650, 100, 3 },
		{ 1700, 100, 0 }, { 9000, 70, 0 },  { 9140, 70, 1 },  { 70, 70, 0 },
		{ 210, 70, 1 },	  { 5, 1, 0 },	    { 6, 1, 0 },      { 9, 1, 2 },
	};
	struct beat beat = {};

	array_for_each(sample, samples)
		assert_int_equal(beat__follow(&beat, sample->count, sample->period),
				 sample->missed);
}

/* Makes it seem that each CPU has just skipped some samples, and returns the window's loss. */
static u64 skipped_after_a_gap(const struct run *run)
{
	const struct programs *programs = &run->collector->programs;
	CLEANUP(profile__free) struct profile *window = NULL;

	for (u32 cpu = 0; cpu < programs->possible_cpus; cpu++) {
		struct beat *beat = &programs->counters[cpu].beats[BEAT_TIMER];

		beat->due -= MIN(beat->due, 5 * beat->period);
	}
	assert_true(step_for(run, 10 * NS_PER_MS));
	window = collector__cut(run->collector);
	return window->events.items[0]->lost[LOSS_SKIPPED];
}

TEST(only_the_targets_skipped_samples_are_lost)
{
	CLEANUP(run__free) struct run run = {};
	u64 deadline = clock__now() + PATIENCE;

	start_on(&run, spin, SOURCE_STALL);
	collector__set_pace(run.collector, 1);
	for (int i = 0; i < 5; i++)
		assert_int_equal(skipped_after_a_gap(&run), 0);
	kill(run.child, SIGCONT);
	while (skipped_after_a_gap(&run) < 4)
		assert_true(clock__now() < deadline);
	end_child(&run);
}

TEST(a_stranger_that_gets_the_pid_of_a_target_is_not_sampled)
{
	CLEANUP(run__free) struct run run = {};
	pid_t first = stopped_child(spin), stranger;
	struct clone_args arguments = { .exit_signal = SIGCHLD,
					.set_tid = (uintptr_t)&first,
					.set_tid_size = 1 };
	u64 before;

	vec_push(&run.options.ids, first);
	run.options.period = 1;
	start_on(&run, spin, SOURCE_FAULTS);
	collector__set_pace(run.collector, 1);
	kill(first, SIGKILL);
	waitpid(first, NULL, 0);
	assert_true(step_for(&run, NS_PER_MS));
	before = collector__progress(run.collector).samples;
	stranger = (pid_t)syscall(SYS_clone3, &arguments, sizeof(arguments));
	if (!stranger) {
		map_and_touch(PROT_READ | PROT_WRITE);
		_exit(0);
	}
	assert_int_equal(waitpid(stranger, NULL, 0), first);
	assert_int_equal(collector__progress(run.collector).samples, before);
	end_child(&run);
}

TEST(lost_records_are_counted_in_their_own_window)
{
	CLEANUP(run__free) struct run run = {};
	u64 lost[3];

	start_on(&run, flood, SOURCE_STALL);
	kill(run.child, SIGCONT);
	waitpid(run.child, NULL, WUNTRACED);
	array_for_each(count, lost) {
		CLEANUP(profile__free) struct profile *window = collector__cut(run.collector);

		*count = window->info.lost_mapping_records;
		/* Its exit brings the record of the loss, which is no new one. */
		if (count == lost)
			end_child(&run);
	}
	/* The rings hold 1 MiB. Other processes' records can be lost too. */
	assert_true(lost[0] > FLOOD_MAPPINGS / 2);
	assert_true(lost[1] + lost[2] < FLOOD_MAPPINGS / 2);
	assert_true(collector__health(run.collector).cost.record_time > 100ULL * FLOOD_MAPPINGS);
}

static void turn_records_off(const struct run *run)
{
	collector__limit_records(run->collector, 1e-12);
	while (!collector__health(run->collector).lacks_records) {
		map_and_touch(PROT_NONE);
		assert_true(step_for(run, NS_PER_MS));
	}
}

/* The samples of a command's name that are in a file whose name starts so. */
static u64 samples_in(const struct profile *profile, const char *comm, const char *file)
{
	u64 sum = 0;

	table_for_each(struct code_row, row, &profile->events.items[0]->code_rows) {
		u32 object = profile__location(profile, row->key.location)->key.object;
		const char *name = profile__object(profile, object)->key.name;

		if (name && text__starts_with(name, file) &&
		    strcmp(profile__context(profile, row->key.context)->key.comm, comm) == 0)
			sum += row->totals.samples;
	}
	return sum;
}

TEST(without_records_each_program_has_its_own_names_or_none)
{
	char *const words[] = {
		"dash", "-c",
		"while kill -0 $PPID; do i=0; while [ $i -lt 5000 ]; do i=$((i + 1)); done; "
		"for i in $(seq 20); do /bin/true; done; "
		"perl -e '$h{$_}++ for 1..50000; require POSIX; "
		"POSIX::floor($_) for 1..500000; exec \"true\"'; done",
		NULL
	};
	CLEANUP(run__free) struct run run = {};
	const struct profile *profile;
	struct run_health health;
	u64 deadline = clock__now() + PATIENCE;

	start_command(&run, words);
	turn_records_off(&run);
	collector__set_pace(run.collector, 1);
	profile = run.collection.profile;
	do {
		assert_true(step_for(&run, 50 * NS_PER_MS) && clock__now() < deadline);
		health = collector__health(run.collector);
	} while (!samples_in(profile, "dash", "dash") || !samples_in(profile, "perl", "perl") ||
		 !samples_in(profile, "perl", "POSIX.so") || !health.missed_processes);
	end_child(&run);
	finish(&run);
	assert_int_equal(samples_in(profile, "perl", "dash") + samples_in(profile, "dash", "perl") +
				 samples_in(profile, "true", "dash") +
				 samples_in(profile, "true", "perl"),
			 0);
	assert_int_equal(health.record_pauses, 1);
	assert_true(health.processes >= 20);
	assert_non_null(strstr(profile->info.notes.items[0], "read from /proc"));
}

static void become_a_shell(void)
{
	execlp("dash", "dash", "-c", "kill -STOP $$; while :; do i=$((i + 1)); done", NULL);
	_exit(1);
}

TEST(an_exec_that_no_record_told_of_is_found_once_records_are_back)
{
	CLEANUP(run__free) struct run run = {};
	u64 deadline = clock__now() + PATIENCE;

	start_on(&run, become_a_shell, SOURCE_STALL);
	turn_records_off(&run);
	kill(run.child, SIGCONT);
	waitpid(run.child, NULL, WUNTRACED);
	collector__limit_records(run.collector, 0);
	assert_true(step_for(&run, NS_PER_MS) && !collector__health(run.collector).lacks_records);
	collector__set_pace(run.collector, 1);
	kill(run.child, SIGCONT);
	while (!samples_in(run.collection.profile, "dash", "dash"))
		assert_true(step_for(&run, 20 * NS_PER_MS) && clock__now() < deadline);
	end_child(&run);
	assert_string_equal(
		run.collection.profile->images.items[run.collection.profile->images.len - 1].comm,
		"dash");
}

static void *spin_alone(void *main_thread)
{
	pthread_join((pthread_t)main_thread, NULL);
	prctl(PR_SET_NAME, "alone");
	spin();
	return NULL;
}

static void leave_a_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, spin_alone, (void *)pthread_self());
	syscall(SYS_exit, 0);
}

TEST(without_records_a_process_is_read_though_its_main_thread_has_ended)
{
	CLEANUP(run__free) struct run run = {};
	u64 deadline = clock__now() + PATIENCE;
	struct task_status status;

	start_on(&run, leave_a_thread, SOURCE_STALL);
	turn_records_off(&run);
	kill(run.child, SIGCONT);
	while (process__status(run.child, &status) && !status.exited)
		assert_true(step_for(&run, NS_PER_MS) && clock__now() < deadline);
	collector__set_pace(run.collector, 1);
	while (!samples_in(run.collection.profile, "alone", "test_pace") &&
	       !collector__health(run.collector).missed_processes)
		assert_true(step_for(&run, 20 * NS_PER_MS) && clock__now() < deadline);
	end_child(&run);
	assert_int_equal(collector__health(run.collector).missed_processes, 0);
}

TEST(a_quiet_run_sleeps)
{
	CLEANUP(run__free) struct run run = {};
	u64 end;
	int steps = 0;

	start_on(&run, spin, SOURCE_STALL);
	/* Those of other processes would wake it. */
	turn_records_off(&run);
	collector__set_pace(run.collector, 1);
	end = clock__now() + 300 * NS_PER_MS;
	collector__wake_by(run.collector, end);
	for (; clock__now() < end; steps++)
		assert_true(collector__step(run.collector, -1));
	assert_in_range(steps, 0, 3);
	end_child(&run);
	assert_false(collector__step(run.collector, -1));
}
