#include "collect/collector.h"

#include <poll.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/units.h"
#include "collect/attach.h"
#include "collect/drain.h"
#include "collect/ledger.h"
#include "collect/shares.h"
#include "host/cpus.h"
#include "host/privileges.h"
#include "profile/event.h"

/* Short enough to open the files of a process that lives 50 ms. */
#define TICK (10 * NS_PER_MS)
#define MAX_DRAIN_INTERVAL (250 * NS_PER_MS)
/* For the programs, their maps, the standard streams and files open for a moment. */
#define RESERVED_DESCRIPTORS 44
#define DESCRIPTORS_TO_LOAD 26
#define DESCRIPTORS_TO_OPEN_BINARY 6
#define MAX_CODE_CAPACITY 16384
#define MAX_OPEN_BINARIES 4096
/* Of a cgroup with more, the rest are read from /proc at their first samples. */
#define MAX_PROCESSES_READ_AHEAD 64
#define DETAILED_DATA_ROW_LIMIT (1 << 19)

struct collector {
	struct collection *collection;
	const struct capture_options *options;
	struct target target;
	struct plan plan;
	struct programs programs;
	struct attachment attachment;
	struct resolver resolver;
	struct drain drain;
	struct members members;
	VEC(struct pollfd) waits; /* the caller's descriptor, the BPF rings, the side-band rings */

	struct shares shares;
	size_t lasting_notes; /* how many of the first notes are true of every window */

	u64 started;
	u64 window_start;
	u64 deadline;
	u64 next_drain;
	u64 drain_interval;
	u64 previous_flip;
	bool target_ended;
};

void collection__init(struct collection *collection)
{
	collection->profile = profile__new();
	binaries__init(&collection->binaries, 1);
	kallsyms__init(&collection->kallsyms, RUNNING_KALLSYMS);
}

void collection__free(struct collection *collection)
{
	kallsyms__free(&collection->kallsyms);
	binaries__free(&collection->binaries);
	profile__free(&collection->profile);
}

/* Sizes follow the sample rate, which is capped, and never the number of CPUs as such. */
static struct program_config configure(const struct collector *collector,
				       const struct capture_options *options)
{
	const struct plan *plan = &collector->plan;
	u64 rate = plan->samples_per_second;
	const struct target *target = &collector->target;
	bool many_processes = !target__is_listed(target);
	u32 v1_hierarchy =
		target->cgroup.hierarchy ?: hierarchies__telling_v1(&target->hierarchies);
	struct program_config config = {
		.event_count = plan->chosen.len,
		.ring_bytes = power_of_two_within(rate * 64, 1 << 20, 4 << 20),
		.settings = {
			.code_capacity = power_of_two_within(rate / 4, 4096, MAX_CODE_CAPACITY),
			.data_capacity = options->wants_addresses ? 32768 : 8192,
			.access_capacity = 8192,
			.block_capacity = plan->block_capacity,
			.recipe_slots = RECIPE_WAYS,
			.min_load_latency = plan->ldlat ? plan->ldlat + 1 : 0,
			.stall_event = plan__event(plan, SOURCE_STALL),
			.fault_event = plan__event(plan, SOURCE_FAULTS),
			.load_event = plan__event(plan, SOURCE_LOADS),
			.store_event = plan__event(plan, SOURCE_STORES),
			.follows_command = plan->cpus_only && options->target == TARGET_COMMAND,
			.tells_cgroups = !target->v2_mount,
			.v1_hierarchy = target->v2_mount ? 0 : v1_hierarchy,
			.watches_cgroup = target->kind == TARGET_CGROUP,
			.cgroup_is_v1 = target->cgroup.hierarchy != HIERARCHY_V2,
			.key_by_tid = options->by_tid,
			.key_by_cpu = options->by_cpu,
		},
	};

	config.settings.ring_wakeup_bytes = config.ring_bytes / 16;
	/* Each new process faults at thousands of instructions, all within milliseconds. */
	if (many_processes && config.settings.fault_event != NO_EVENT)
		config.settings.code_capacity = MAX_CODE_CAPACITY;
	if (options->table_size)
		config.settings.code_capacity = config.settings.data_capacity =
			power_of_two_within(options->table_size, MIN_TABLE_SIZE, MAX_TABLE_SIZE);
	if (config.settings.stall_event != NO_EVENT)
		config.settings.recipe_slots = many_processes ? 16384 : 8192;
	vec_for_each(chosen, &plan->chosen)
		config.has_weights |= sources__at(chosen->id)->kind == EVENT_MEMORY;
	vec_for_each(trigger, &plan->triggers)
		config.used[trigger->program] = true;
	return config;
}

static void describe_hardware(struct profile *profile, const struct plan *plan,
			      const struct chosen_source *chosen, struct sampling *sampling)
{
	char text[512];
	struct writer spelling = writer__over(text, sizeof(text));

	vec_for_each(trigger, &plan->triggers) {
		if (trigger->source != chosen->fed_by)
			continue;
		writer__add(&spelling, "%s", spelling.length ? "," : "");
		trigger__spell(trigger, &spelling);
		vec_for_each(cpu, &trigger->cpus) {
			while (sampling->pmus.len <= *cpu)
				vec_push(&sampling->pmus, NULL);
			sampling->pmus.items[*cpu] = profile__string(profile, trigger->pmu);
		}
	}
	sampling->facility = profile__string(profile, plan->facility);
	sampling->perf_events = profile__string(profile, text);
	sampling->ldlat = chosen->id == SOURCE_LOADS ? plan->ldlat : 0;
}

static void describe_host(struct profile *profile)
{
	struct utsname system;
	char boot_id[64];

	if (uname(&system) == 0) {
		profile->info.host = profile__string(profile, system.nodename);
		profile->info.machine = profile__string(profile, system.machine);
	}
	if (file__line(boot_id, sizeof(boot_id), "/proc/sys/kernel/random/boot_id"))
		profile->info.boot_id = profile__string(profile, boot_id);
	for (unsigned level = 1; level < ARRAY_SIZE(profile->info.cache_bytes); level++)
		profile->info.cache_bytes[level] = cpus__cache_bytes(level);
}

static void describe_run(const struct collector *collector)
{
	const struct capture_options *options = collector->options;
	struct profile *profile = collector->collection->profile;

	profile->info.target = profile__string(profile, collector->target.title);
	profile->info.per_cpu = collector->attachment.per_cpu;
	profile->info.whole_host = options->target == TARGET_CPUS;
	profile->info.has_cpu = options->by_cpu;
	profile->info.has_tid = options->by_tid;
	describe_host(profile);
	profile->info.arguments =
		options->command ? arguments__hash(options->command + 1, SIZE_MAX) : 0;
	profile->info.start_time = clock__wall();
	profile->info.clock_start = clock__now() + collector->programs.clock_offset;
	vec_for_each(chosen, &collector->plan.chosen) {
		const struct source *source = sources__at(chosen->id);
		struct event *event = event__new(profile, source->name, source->kind);

		event->period = chosen->rate.period;
		if (event->kind == EVENT_MEMORY)
			describe_hardware(profile, &collector->plan, chosen, &event->hardware);
		if (options->wants_addresses)
			event->data_row_limit = DETAILED_DATA_ROW_LIMIT;
	}
	if ((options->target == TARGET_CPUS || options->target == TARGET_CGROUP) &&
	    collector->programs.control->pid_level)
		profile__note(profile, "Processes outside this pid namespace are left out.");
}

static bool load_and_attach(struct collector *collector, const struct capture_options *options,
			    u64 descriptor_limit, struct error *error)
{
	struct program_config config = configure(collector, options);
	const struct attachment *attachment = &collector->attachment;
	u64 spare = descriptor_limit -
		    MIN(descriptor_limit, RESERVED_DESCRIPTORS + collector->target.pids.len);

	if (!privileges__check(error) || !privileges__check_btf(error) ||
	    !privileges__check_descriptors(DESCRIPTORS_TO_LOAD, error) ||
	    !programs__load(&collector->programs, &config, error) ||
	    !attachment__open(&collector->attachment, &collector->plan, &collector->programs,
			      &collector->target, spare / 2, error))
		return false;
	spare -= MIN(spare, attachment->samplers.all.len + attachment->sideband.fds.len);
	collector->collection->binaries.open_limit = MAX(1, MIN(spare, MAX_OPEN_BINARIES));
	return privileges__check_descriptors(DESCRIPTORS_TO_OPEN_BINARY, error);
}

/*
 * In a pid namespace of its own, memtrace sees one container's world, and paths start at the root
 * of its cgroup namespace. With the host's pids, they are the host's paths.
 */
static void choose_cgroup_roots(struct collector *collector)
{
	struct hierarchies *hierarchies = &collector->target.hierarchies;
	struct control *control = collector->programs.control;

	if (!control->pid_level || collector->target.v2_mount)
		return;
	hierarchies__find_mounts(hierarchies);
	control->cgroup_roots[NEWS_V2_CGROUP] = hierarchies__root_id(hierarchies, HIERARCHY_V2);
	control->cgroup_roots[NEWS_V1_CGROUP] =
		hierarchies__root_id(hierarchies, collector->programs.config.settings.v1_hierarchy);
}

static void begin_cgroup(struct collector *collector)
{
	const struct target *target = &collector->target;
	struct sideband *sideband = &collector->attachment.sideband;
	struct cgroups *cgroups = &collector->resolver.cgroups;

	cgroups->prefers_v1 = target->cgroup.hierarchy != HIERARCHY_V2;
	namer__ask(cgroups->namer, target->cgroup.path);
	if (!sideband->in_cgroup)
		sideband->filter = &collector->members;
	for (size_t i = 0; i < target->first_members.len; i++) {
		members__add(&collector->members, target->first_members.items[i]);
		if (i < MAX_PROCESSES_READ_AHEAD)
			processes__at(&collector->resolver.processes,
				      target->first_members.items[i], 0);
	}
}

static void begin(struct collector *collector, const struct capture_options *options)
{
	struct collection *collection = collector->collection;

	describe_run(collector);
	collector->lasting_notes = collection->profile->info.notes.len;
	resolver__init(&collector->resolver, collection->profile, &collection->binaries,
		       collector->programs.clock_offset);
	collector->resolver.processes.backlog =
		(struct backlog){ sideband__has_records, &collector->attachment.sideband };
	drain__init(&collector->drain, &collector->programs, &collector->resolver,
		    &collection->kallsyms);
	vec_push(&collector->waits, (struct pollfd){ .events = POLLIN });
	vec_push(&collector->waits, (struct pollfd){ .fd = programs__ring_fd(&collector->programs),
						     .events = POLLIN });
	vec_push(&collector->waits, (struct pollfd){ .fd = programs__news_fd(&collector->programs),
						     .events = POLLIN });
	vec_for_each(ring, &collector->attachment.sideband.rings)
		vec_push(&collector->waits, (struct pollfd){ .fd = ring->fd, .events = POLLIN });

	choose_cgroup_roots(collector);
	members__init(&collector->members);
	if (options->target == TARGET_CGROUP) {
		begin_cgroup(collector);
	} else if (options->target != TARGET_COMMAND) {
		/* The process may exec or exit before its first sample is seen. */
		collector->resolver.cgroups.v2_mount = collector->target.v2_mount;
		vec_for_each(pid, &collector->target.pids) {
			processes__at(&collector->resolver.processes, *pid, 0);
			cgroups__learn_from_process(&collector->resolver.cgroups, *pid);
		}
	}
	collector->programs.control->sampling = true;
	collector->started = collector->window_start = clock__now();
	collector->deadline =
		options->duration ? collector->started + options->duration : UINT64_MAX;
	collector->drain_interval = TICK;
}

struct collector *collector__start(const struct capture_options *options, u32 command_pid,
				   struct collection *collection, struct error *error)
{
	struct collector *collector = NEW(struct collector);
	u64 descriptor_limit = privileges__raise_descriptor_limit();

	collector->collection = collection;
	collector->options = options;
	if (!privileges__check_descriptors(
		    (options->target == TARGET_PROCESSES ? options->ids.len : 1) + 2, error) ||
	    !target__find(&collector->target, options, command_pid, error) ||
	    !plan__make(&collector->plan, options, &collector->target, collection->profile,
			error)) {
		collector__free(&collector);
	} else if (!load_and_attach(collector, options, descriptor_limit, error)) {
		error__set(error, false, "cannot sample %s: %s", collector->target.object,
			   error->message);
		collector__free(&collector);
	} else {
		begin(collector, options);
	}
	return collector;
}

static void on_news(void *context, const void *record, size_t size)
{
	struct collector *collector = context;
	const struct news *news = record;

	if (news->kind == NEWS_PROCESS)
		members__learn(&collector->members, news);
	else
		cgroups__learn(&collector->resolver.cgroups, news, size - NEWS_HEADER_BYTES);
}

static void apply_sideband(struct collector *collector)
{
	struct processes *processes = &collector->resolver.processes;
	u64 now = processes__now(processes);

	programs__consume_news(&collector->programs, on_news, collector);
	sideband__apply(&collector->attachment.sideband, &collector->target, processes, now);
	members__welcome(&collector->members, processes, now);
	extents__drop_stale(&collector->drain.extents, processes);
}

static void on_ring_record(void *context, const void *record, size_t size)
{
	struct collector *collector = context;

	if (((const struct sample *)record)->time > collector->attachment.sideband.applied_until)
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
	collector->previous_flip = flip_time;
}

bool collector__step(struct collector *collector, int wake_fd)
{
	u64 now = clock__now();
	struct timespec timeout = {
		.tv_nsec = (long)MIN(TICK, collector->deadline - MIN(now, collector->deadline))
	};

	collector->waits.items[0].fd = wake_fd;
	ppoll(collector->waits.items, collector->waits.len, &timeout, NULL);
	/* The ring of a thread that has exited is always ready, but others still write to it. */
	vec_for_each(wait, &collector->waits) {
		if (wait->revents & POLLHUP)
			wait->fd = -1;
	}
	now = clock__now();
	collector->target_ended = target__has_ended(&collector->target);
	if (now >= collector->deadline || collector->target_ended)
		return false;
	if (now < collector->next_drain && !drain__is_due(&collector->drain)) {
		apply_sideband(collector);
		programs__consume_ring(&collector->programs, on_ring_record, collector);
		return true;
	}
	/* Drain often at first, while a short-lived target can still be looked up in /proc. */
	collector->drain_interval = MIN(2 * collector->drain_interval, MAX_DRAIN_INTERVAL);
	collector->next_drain = now + collector->drain_interval;
	drain_tables(collector);
	return true;
}

static void add_cgroup_notes(const struct collector *collector)
{
	struct profile *profile = collector->collection->profile;

	if (collector->target_ended)
		profile__note(profile, "The run ended when the target's cgroup was removed.");
	if (!privileges__may_trace() && !collector->resolver.processes.maps_hidden)
		profile__note(profile, "Names may be missing: opening a container's files takes "
				       "CAP_SYS_PTRACE.");
	if (!collector->members.by_pid.len)
		profile__note(profile,
			      "No process was seen in the cgroup (cat /proc/PID/cgroup shows "
			      "where one is).");
}

static void read_ledger(struct collector *collector)
{
	ledger__close(collector->collection->profile, &collector->plan, &collector->programs,
		      &collector->attachment.samplers);
}

/* The window's samples and the run's ledger are in. */
static void close_window(struct collector *collector)
{
	struct profile *profile = collector->collection->profile;

	profile->info.lost_mapping_records = collector->attachment.sideband.lost;
	shares__take(&collector->shares, profile);
	if (collector->plan.block_capacity)
		ledger__note_branches(profile, &collector->programs);
	resolver__name_containers(&collector->resolver);
	if (collector->target.kind == TARGET_CGROUP)
		add_cgroup_notes(collector);
	if (collector->resolver.processes.maps_hidden)
		profile__note(profile, "Some addresses have no names: reading another user's "
				       "mappings takes CAP_SYS_PTRACE.");
}

/* A sample on its way to the program seems skipped, but hardly in two readings. */
static void read_running_ledger(struct collector *collector)
{
	const struct profile *profile = collector->collection->profile;
	AUTO_VEC vec_u64 skipped = {};

	read_ledger(collector);
	vec_for_each(event, &profile->events)
		vec_push(&skipped, (*event)->lost[LOSS_SKIPPED]);
	read_ledger(collector);
	for (size_t i = 0; i < skipped.len; i++) {
		u64 *lost = &profile->events.items[i]->lost[LOSS_SKIPPED];

		*lost = MIN(*lost, skipped.items[i]);
	}
}

struct profile *collector__cut(struct collector *collector)
{
	struct profile *window = collector->collection->profile, *next = profile__new();
	u64 now = clock__now();

	window->info.duration = now - collector->window_start;
	window->info.coverage = COVERAGE_WINDOW;
	samplers__read_rings(&collector->attachment.samplers);
	read_running_ledger(collector);
	drain_tables(collector);
	close_window(collector);

	collector->window_start = now;
	collector->collection->profile = next;
	for (size_t i = 0; i < collector->lasting_notes; i++)
		profile__note(next, "%s", window->info.notes.items[i]);
	describe_run(collector);
	next->info.start_time = window->info.start_time + window->info.duration;
	next->info.clock_start = window->info.clock_start + window->info.duration;
	resolver__move_to(&collector->resolver, next);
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
	read_ledger(collector);
	namer__settle(collector->resolver.cgroups.namer);
	close_window(collector);
}

void collector__free(struct collector **pointer)
{
	struct collector *collector = *pointer;

	if (!collector)
		return;
	attachment__close(&collector->attachment);
	drain__free(&collector->drain);
	members__free(&collector->members);
	resolver__free(&collector->resolver);
	programs__unload(&collector->programs);
	plan__free(&collector->plan);
	target__free(&collector->target);
	vec_free(&collector->waits);
	shares__free(&collector->shares);
	free(collector);
	*pointer = NULL;
}

struct progress collector__progress(const struct collector *collector)
{
	struct progress progress = { .target = collector->target.title,
				     .elapsed = clock__now() - collector->started,
				     .target_ended = collector->target_ended };

	for (u32 event = 0; event < collector->plan.chosen.len; event++) {
		u64 not_target = programs__count(&collector->programs, event, COUNTER_NOT_TARGET);

		progress.samples +=
			programs__count(&collector->programs, event, COUNTER_SEEN) - not_target;
	}
	return progress;
}
