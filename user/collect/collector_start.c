/* Sets a run up, and takes it down. */
#include "collect/collector_state.h"
#include "collect/gears.h"
#include "collect/sizes.h"
#include "host/cpus.h"
#include "host/privileges.h"

/* For the programs, their maps, the standard streams and files open for a moment. */
#define RESERVED_DESCRIPTORS 45
#define DESCRIPTORS_TO_LOAD 27
#define DESCRIPTORS_FOR_STACKS 5
#define DESCRIPTORS_TO_OPEN_BINARY 6
#define MAX_OPEN_BINARIES 4096
/* Of a cgroup with more, the rest are read from /proc at their first samples. */
#define MAX_PROCESSES_READ_AHEAD 64
#define MAX_GEARS 16
#define MAX_GEAR_DESCRIPTORS 2048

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

/* Returns the descriptors that the gears not in use may take. */
static u64 allow_gears(struct samplers *samplers, u64 spare)
{
	u64 affordable = MIN(spare / 2, MAX_GEAR_DESCRIPTORS) / samplers->all.len;

	samplers->max_gears = MAX(2, MIN(affordable, MAX_GEARS));
	return (samplers->max_gears - 1) * samplers->all.len;
}

static bool load_and_attach(struct collector *collector, const struct capture_options *options,
			    u64 descriptor_limit, struct error *error)
{
	struct program_config config = sizes__choose(&collector->plan, &collector->target, options,
						     programs__possible_cpus());
	struct attachment *attachment = &collector->attachment;
	u32 more = config.settings.rule_slots ? DESCRIPTORS_FOR_STACKS : 0;
	u64 spare = descriptor_limit -
		    MIN(descriptor_limit, RESERVED_DESCRIPTORS + more + collector->target.pids.len);

	attachment->sideband.eager = options->allocs;
	attachment->sideband.continuous = options->continuous;
	if (options->continuous) {
		collector->prices = prices__measure(&collector->plan, collector->target.online.len);
		collector->busy_at_start = cpus__busy_time();
		gears__apply(&collector->plan, gears__find(&collector->plan, 0));
		hotplug__init(&collector->hotplug, &collector->target);
	}
	if (!privileges__check(error) || !privileges__check_btf(error) ||
	    !privileges__check_descriptors(DESCRIPTORS_TO_LOAD + more, error) ||
	    !programs__load(&collector->programs, &config, error) ||
	    (options->allocs &&
	     !(collector->tracker = tracker__open(options, &collector->programs, error))) ||
	    !attachment__open(&collector->attachment, &collector->plan, &collector->programs,
			      &collector->target, spare / 2, error))
		return false;
	spare -= MIN(spare, attachment->samplers.all.len + attachment->sideband.events.len);
	if (options->continuous)
		spare -= MIN(spare, allow_gears(&attachment->samplers, spare));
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

static void wait_for(struct collector *collector, int fd)
{
	vec_push(&collector->waits, (struct pollfd){ .fd = fd, .events = POLLIN });
}

void collector__list_rings(struct collector *collector)
{
	collector->waits.len = 0;
	wait_for(collector, -1);
	wait_for(collector, programs__ring_fd(&collector->programs));
	wait_for(collector, programs__news_fd(&collector->programs));
	vec_for_each(ring, &collector->attachment.sideband.rings)
		wait_for(collector, ring->fd);
	collector->first_exit_wait = collector->waits.len;
	if (!collector->options->continuous)
		return;
	vec_for_each(fd, &collector->target.exit_fds)
		wait_for(collector, *fd);
	collector->residence = residence__measure(&collector->programs, &collector->attachment);
}

static void begin(struct collector *collector, const struct capture_options *options)
{
	struct collection *collection = collector->collection;

	collector__describe(collector);
	collector->lasting_notes = collection->profile->info.notes.len;
	resolver__init(&collector->resolver, collection->profile, &collection->binaries,
		       collector->programs.clock_offset);
	collector->resolver.processes.backlog =
		(struct backlog){ sideband__has_records, &collector->attachment.sideband };
	drain__init(&collector->drain, &collector->programs, &collector->resolver,
		    &collection->kallsyms);
	collector->drain.flood = flood__of(options);
	collector__list_rings(collector);
	if (options->continuous)
		collector->attachment.sideband.stamps = collector->programs.stamps;

	choose_cgroup_roots(collector);
	members__init(&collector->members);
	layouts__init(&collector->layouts);
	if (options->target == TARGET_CGROUP) {
		begin_cgroup(collector);
	} else if (options->target != TARGET_COMMAND) {
		/* The process may exec or exit before its first sample is seen. */
		collector->resolver.cgroups.v2_mount = collector->target.v2_mount;
		vec_for_each(pid, &collector->target.pids) {
			processes__at(&collector->resolver.processes, *pid, 0);
			cgroups__learn_from_process(&collector->resolver.cgroups, *pid);
		}
	} else if (options->continuous) {
		collector->attachment.sideband.filter = &collector->members;
		members__add(&collector->members, collector->target.pids.items[0]);
	}
	collector->drain.tracker = collector->tracker;
	if (collector->tracker)
		tracker__begin(collector->tracker, &collector->resolver,
			       collector->drain.stacks.unwinder, &collector->target);
	collector->programs.control->sampling = true;
	collector->started = collector->window_start = clock__now();
	/* The next window is to start just where this one ends, on both clocks. */
	if (options->continuous) {
		collection->profile->info.start_time = clock__wall();
		collection->profile->info.clock_start =
			collector->started + collector->programs.clock_offset;
	}
	collector->deadline =
		options->duration ? collector->started + options->duration : UINT64_MAX;
	collector->drain_interval = TICK;
	collector->noted_stirrings = UINT64_MAX;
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

void collector__free(struct collector **pointer)
{
	struct collector *collector = *pointer;

	if (!collector)
		return;
	tracker__free(&collector->tracker);
	attachment__close(&collector->attachment);
	drain__free(&collector->drain);
	members__free(&collector->members);
	resolver__free(&collector->resolver);
	programs__unload(&collector->programs);
	plan__free(&collector->plan);
	target__free(&collector->target);
	vec_free(&collector->waits);
	shares__free(&collector->shares);
	layouts__free(&collector->layouts);
	hotplug__free(&collector->hotplug);
	free(collector);
	*pointer = NULL;
}

bool collector__try_allocs(u64 *call_cost, struct error *error)
{
	struct program_config config = {
		.ring_bytes = 1 << 20,
		.settings = { .code_capacity = MIN_TABLE_SIZE,
			      .data_capacity = MIN_TABLE_SIZE,
			      .access_capacity = MIN_TABLE_SIZE,
			      .recipe_slots = RECIPE_WAYS,
			      .event_count = 1,
			      .shard_count = 1,
			      .probes_allocator = true },
	};
	CLEANUP(programs__unload) struct programs programs = {};
	CLEANUP(tracker__free) struct tracker *tracker = NULL;

	if (privileges__check(error) && privileges__check_btf(error) &&
	    programs__load(&programs, &config, error))
		tracker = tracker__open(NULL, &programs, error);
	*call_cost = tracker ? tracker__call_cost(tracker) : 0;
	return tracker;
}
