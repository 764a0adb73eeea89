#include "resolve/replay.h"

#include <linux/perf_event.h>

#include "base/units.h"
#include "symbols/binaries.h"

/* A task still runs for a moment after its exit record, so it is dropped a sweep later. */
#define MIN_EXITS_BETWEEN_SWEEPS 512

/* One part in this many. */
#define MAX_DRIFT 10000

struct known_build_id {
	const char *key; /* the path, from the profile's pool */
	const char *id;	 /* NULL if the recording gives the path several */
};

struct named_image {
	const char *key;
	u32 image;
};

struct known_cgroup {
	u64 key;
	const char *path;
};

void replay__init(struct replay *replay, struct recording *recording, struct profile *profile,
		  struct binaries *binaries)
{
	*replay = (struct replay){ .recording = recording,
				   .boot_date = clock__wall() - clock__raw(),
				   .kernel.profile = profile,
				   .build_ids = TABLE_OF(struct known_build_id),
				   .cgroups = TABLE_OF(struct known_cgroup),
				   .named_images = TABLE_OF(struct named_image) };
	resolver__init(&replay->resolver, profile, binaries, 0);
	threads__init(&replay->threads, &profile->strings);
}

void replay__free(struct replay *replay)
{
	resolver__free(&replay->resolver);
	threads__free(&replay->threads);
	kernel__free(&replay->kernel);
	table__free(&replay->build_ids);
	table__free(&replay->cgroups);
	table__free(&replay->named_images);
}

static void add_build_id(struct replay *replay, const struct record *record)
{
	const char *path = profile__string(replay->resolver.profile, record->mapping.path);
	const char *id = profile__string(replay->resolver.profile, record->build_id);
	bool is_new = !table__find(&replay->build_ids, &path);
	struct known_build_id *known = table__intern(&replay->build_ids, &path);

	if (strcmp(path, KERNEL_OBJECT) == 0)
		replay->kernel.build_id = id;
	known->id = is_new || known->id == id ? id : NULL;
	/* In a pipe, it comes after the mappings. */
	if (is_new)
		binaries__learn_build_id(replay->resolver.processes.binaries, path, id);
}

/*
 * The latest date that a time on perf's clock can stand for on this machine, or 0. That clock runs
 * with the raw monotonic one, but for drift; and a time of an earlier boot is earlier still.
 */
static u64 latest_date(const struct replay *replay, u64 time)
{
	s64 offset = recording__facts(replay->recording)->wall_offset;

	if (!time || time > INT64_MAX)
		return 0;
	return time + (offset ?: (s64)replay->boot_date) + NS_PER_SECOND +
	       (offset ? 0 : time / MAX_DRIFT);
}

static void add_mapping(struct replay *replay, struct record record, u64 time)
{
	struct processes *processes = &replay->resolver.processes;
	const char *path = profile__string(replay->resolver.profile, record.mapping.path);
	const struct known_build_id *known = table__find(&replay->build_ids, &path);

	if (record.build_id[0])
		record.mapping.build_id = record.build_id;
	else if (known)
		record.mapping.build_id = known->id;
	record.mapping.mapped_by = latest_date(replay, time);
	processes__apply(processes, &record, replay->now);
}

static void sweep(struct replay *replay)
{
	struct table pids = SET_OF(u32);

	threads__forget(&replay->threads, replay->last_sweep, &pids);
	processes__keep_only(&replay->resolver.processes, &pids);
	table__free(&pids);
	replay->last_sweep = replay->now;
}

static void change_task(struct replay *replay, struct record record)
{
	struct processes *processes = &replay->resolver.processes;
	struct profile *profile = replay->resolver.profile;
	const struct space *space;

	threads__apply(&replay->threads, &record, replay->now);
	if (record.kind == RECORD_EXEC && !replay->first_program)
		replay->first_program = profile__string(profile, record.comm);
	if (record.predates)
		record.parent = 0;
	if (!record.predates || !processes__latest(processes, record.pid))
		processes__apply(processes, &record, replay->now);
	space = processes__latest(processes, record.pid);
	if (record.kind == RECORD_RENAME && record.pid == record.tid && space &&
	    space->image != NO_ID)
		profile->images.items[space->image].comm = profile__string(profile, record.comm);
	if (replay->threads.exited > MAX(MIN_EXITS_BETWEEN_SWEEPS, replay->threads.by_tid.len / 4))
		sweep(replay);
	replay->changes++;
}

static void apply(struct replay *replay, const struct record *record, u64 time)
{
	struct known_cgroup *cgroup;

	switch (record->kind) {
	case RECORD_MAPPING:
		add_mapping(replay, *record, time);
		break;
	case RECORD_KERNEL_MAPPING:
	case RECORD_KERNEL_SYMBOL:
	case RECORD_KERNEL_SYMBOL_GONE:
		kernel__apply(&replay->kernel, record);
		break;
	case RECORD_BUILD_ID:
		add_build_id(replay, record);
		break;
	case RECORD_CGROUP:
		cgroup = table__intern(&replay->cgroups, &record->id);
		cgroup->path = profile__string(replay->resolver.profile, record->comm);
		replay->changes++;
		break;
	case RECORD_LOST:
		break;
	default:
		change_task(replay, *record);
		break;
	}
}

const struct recorded_item *replay__next(struct replay *replay)
{
	const struct recorded_item *item;

	while ((item = recording__next(replay->recording)) && item->record.kind != RECORD_SAMPLE) {
		/* A damaged time must not run the clock out. */
		replay->now = MAX(replay->now + 1, MIN(item->time, INT64_MAX));
		apply(replay, &item->record, item->time);
	}
	return item;
}

struct space *replay__space(struct replay *replay, const struct recorded_sample *sample)
{
	return processes__at(&replay->resolver.processes, sample->pid, replay->now);
}

static u32 image_of_name(struct replay *replay, const char *comm)
{
	struct profile *profile = replay->resolver.profile;
	u32 known = replay->named_images.len;
	struct named_image *named = table__intern(&replay->named_images, &comm);

	if (replay->named_images.len > known) {
		named->image = profile->images.len;
		vec_push(&profile->images, (struct image){ .pid = NO_ID, .comm = comm });
	}
	return named->image;
}

/* An id is unique in the world, so our own state is right for it wherever it was recorded. */
static void name_container(struct replay *replay, u32 context, const char *cgroup)
{
	struct namer *namer = replay->resolver.cgroups.namer;
	struct container_names names;

	if (containers__id_in(cgroup))
		namer__look_now(namer, cgroup);
	namer__get(namer, cgroup, &names);
	resolver__set_container(replay->resolver.profile, context, &names);
}

u32 replay__context(struct replay *replay, struct space *space,
		    const struct recorded_sample *sample, bool by_process)
{
	struct profile *profile = replay->resolver.profile;
	const struct known_cgroup *cgroup = table__find(&replay->cgroups, &sample->cgroup);
	struct context_key key = {
		.comm = threads__get(&replay->threads, sample->pid, sample->tid)->comm,
		.cgroup = cgroup ? cgroup->path : NULL,
		.tid = profile->info.has_tid ? sample->tid : NO_ID,
		.cpu = profile->info.has_cpu ? sample->cpu : NO_ID,
	};
	const struct thread *leader = table__find(&replay->threads.by_tid, &sample->pid);
	const char *name = (leader ? leader->comm : NULL) ?: key.comm ?: profile__string(profile, "");
	u32 known = profile->contexts.len, context;

	snprintf(space->comm, sizeof(space->comm), "%s", name);
	key.image = by_process ? resolver__image(&replay->resolver, space)
			       : image_of_name(replay, name);
	context = profile__add_context(profile, &key);
	if (context == known && key.cgroup)
		name_container(replay, context, key.cgroup);
	return context;
}

struct code_site replay__site(struct replay *replay, struct space *space, enum cpu_mode mode,
			      u64 address)
{
	struct time_range now = { replay->now, replay->now };

	replay->resolver.jit.date_offset =
		recording__facts(replay->recording)->wall_offset ?: (s64)replay->boot_date;
	return mode == MODE_USER ? resolver__code(&replay->resolver, space, address, false, now)
				 : resolver__unknown_code(&replay->resolver, space, address);
}

u32 replay__location(struct replay *replay, struct space *space, enum cpu_mode mode, u64 address,
		     u32 version)
{
	/* A call can be the last instruction of its function. */
	u64 back = version == RETURN_ADDRESS;
	struct code_site site;

	if (mode == MODE_KERNEL)
		return kernel__locate(&replay->kernel, address, version);
	site = replay__site(replay, space, mode, address - back);
	return profile__add_location(
		replay->resolver.profile,
		&(struct location_key){ site.offset + back, site.object, version });
}

static enum cpu_mode mode_of_marker(u64 marker)
{
	if (marker == PERF_CONTEXT_USER)
		return MODE_USER;
	return marker == PERF_CONTEXT_KERNEL ? MODE_KERNEL : MODE_ELSEWHERE;
}

u32 replay__stack(struct replay *replay, struct space *space, const struct recorded_sample *sample)
{
	/* A record has at most 64 KiB. */
	u32 locations[UINT16_MAX / sizeof(u64)], count = 0, stack = 0;
	bool starts_context = true, has_leaf = false;
	struct cursor chain = sample->callchain;
	enum cpu_mode mode = sample->mode;

	while (chain.left >= sizeof(u64) && count < ARRAY_SIZE(locations)) {
		u64 address = cursor__unsigned(&chain, sizeof(u64));

		if (address >= PERF_CONTEXT_MAX) {
			mode = mode_of_marker(address);
			starts_context = true;
			continue;
		}
		/* Each context begins with where it was interrupted; the sample has the first. */
		if (address && (has_leaf || mode != sample->mode))
			locations[count++] = replay__location(replay, space, mode, address,
							      starts_context ? 0 : RETURN_ADDRESS);
		starts_context = false;
		has_leaf = true;
	}
	while (count)
		stack = profile__add_frame(replay->resolver.profile, locations[--count], stack);
	return stack;
}
