/*
 * Random profiles, whose numbers are at the edges of their types. All that a side table says of a
 * key follows from that key and a `world`, so the profiles of one world overlap and agree.
 */
#pragma once

#include "made_up_data.h"

#include "profile/stacks.h"

#define IMAGES 5
#define CONTEXTS 12
#define STACKS 20
#define ACCESS_CAPACITY 64

/* The last seed that it prints is the one that failed. MEMTRACE_SEEDS=N tries more. */
#define for_each_seed(seed, count) for (u64 seed = 1; try_seed(seed, count); seed++)

static inline bool try_seed(u64 seed, u64 count)
{
	const char *wanted = getenv("MEMTRACE_SEEDS");

	if (seed > (wanted ? strtoull(wanted, NULL, 0) : count))
		return false;
	print_error("seed %" PRIu64 "\n", seed);
	return true;
}

#define PICK(seed, array) (array)[random_below(seed, ARRAY_SIZE(array))]

/* Many differ only in one high bit. */
static inline u64 random_edge(u64 *seed)
{
	static const u64 high[] = {
		0, 0, 1ULL << 31, 1ULL << 32, 1ULL << 53, 1ULL << 62, 1ULL << 63
	};
	static const u64 low[] = { 0, 0, 1, 1, 4096 + 64, UINT64_MAX };
	u64 base = PICK(seed, high);

	return base + PICK(seed, low);
}

static inline u32 random_edge32(u64 *seed)
{
	static const u32 edges[] = {
		0, 1, 1 << 16, (1 << 16) + 1, INT32_MAX, 1U << 31, UINT32_MAX
	};

	return PICK(seed, edges);
}

/* NULL is unknown. */
static inline const char *random_name(struct profile *profile, u64 *seed)
{
	static const char *const names[] = {
		NULL, NULL, "a", "A", "ab", "a\xff", "\xc3\xa9\n", "7"
	};

	return profile__string(profile, PICK(seed, names));
}

struct blueprint {
	u64 world, seed;
	u32 rows;  /* of each event */
	u32 parts; /* so many can be added up before a sum overflows */
	/* Ways to disagree with the others of its world. */
	u32 host, boot;
	bool is_stripped, lacks_stacks;
};

struct maker {
	struct blueprint plan;
	struct profile *profile;
	u64 seed;
	u32 images[IMAGES]; /* their numbers + 1 */
	u64 cost_room, period_room;
};

/* A seed for what the world says of a key. */
static inline u64 lore(const struct maker *maker, char topic, u64 a, u64 b)
{
	return hash__mix(hash__mix(hash__mix(maker->plan.world, topic), a), b);
}

static inline u32 make_image(struct maker *maker, u32 which)
{
	static const u64 starts[IMAGES] = { 0, 1, 1ULL << 32, 1ULL << 63, UINT64_MAX };
	struct profile *profile = maker->profile;
	u64 seed = lore(maker, 'i', which, 0);
	struct image image = { random_edge32(&seed), starts[which], NULL };

	image.comm = random_name(profile, &seed) ?: profile__string(profile, "");
	if (!maker->images[which]) {
		vec_push(&profile->images, image);
		maker->images[which] = profile->images.len;
	}
	return maker->images[which] - 1;
}

static inline u32 make_context(struct maker *maker, u64 *chooser)
{
	struct profile *profile = maker->profile;
	u64 seed = lore(maker, 'c', random_below(chooser, CONTEXTS), 0);
	struct context_key key = { .image = make_image(maker, random_below(&seed, IMAGES)) };
	struct container container;
	u32 id;

	key.comm = random_name(profile, &seed);
	key.cgroup = random_name(profile, &seed);
	key.tid = random_edge32(&seed);
	key.cpu = random_edge32(&seed);
	id = profile__add_context(profile, &key);
	seed = lore(maker, 'g', hash__bytes(key.cgroup ?: "", strlen(key.cgroup ?: "")), 0);
	container.name = random_name(profile, &seed);
	container.id = random_name(profile, &seed);
	container.pod = random_name(profile, &seed);
	container.pod_namespace = random_name(profile, &seed);
	profile__set_container(profile, id, &container);
	return id;
}

#define FILE_OBJECTS 4

static const struct object_key random_objects[] = {
	{ "prog", "00ff", 0, OBJECT_FILE },	{ "prog", "0100", 0, OBJECT_FILE },
	{ "lib\xff", NULL, 1, OBJECT_FILE },	{ "lib\xff", NULL, 1U << 31 | 1, OBJECT_FILE },
	{ "[kernel]", NULL, 0, OBJECT_KERNEL }, { "[JIT]", NULL, 0, OBJECT_ANONYMOUS },
	{ "[JIT]", NULL, 1, OBJECT_ANONYMOUS }, { NULL, NULL, 1, OBJECT_UNKNOWN },
};

static inline u32 make_object(struct maker *maker, u32 which)
{
	struct object object = { .key = random_objects[which], .binary = NO_ID };

	if (object__belongs_to_image(&object.key))
		object.key.instance = make_image(maker, object.key.instance);
	object.path = which < FILE_OBJECTS ? object.key.name : NULL;
	return profile__add_object(maker->profile, &object);
}

static inline void make_source(struct profile *profile, struct location *location, u64 seed)
{
	location->source_file = random_name(profile, &seed);
	location->source_line = location->source_file ? random_edge32(&seed) : 0;
	location->inlined = 0;
	for (u32 depth = random_below(&seed, 3); depth; depth--) {
		struct inlined_key call = { .outer = location->inlined };

		call.function = random_name(profile, &seed);
		call.call_file = random_name(profile, &seed);
		call.call_line = random_edge32(&seed);
		location->inlined = profile__add_inlined(profile, &call);
	}
	if (random_below(&seed, 2))
		return;
	location->typed.member = random_name(profile, &seed);
	location->typed.offset = random_edge(&seed);
	location->typed.size = random_edge32(&seed);
	location->typed.type = add_node_type(profile, random_name(profile, &seed));
}

static inline u32 make_location(struct maker *maker, u64 *chooser, u32 version)
{
	struct profile *profile = maker->profile;
	u32 which = random_below(chooser, ARRAY_SIZE(random_objects));
	const struct object_key *object = &random_objects[which];
	struct location_key key = { random_edge(chooser), make_object(maker, which), version };
	u32 id = profile__add_location(profile, &key);
	struct location *location = profile__location(profile, id);
	u64 seed = lore(maker, 'f', which, key.offset >> 8) +
		   (object->kind == OBJECT_KERNEL ? maker->plan.boot : 0);
	bool is_stripped = maker->plan.is_stripped && object->build_id;

	if (object->kind == OBJECT_UNKNOWN)
		return id;
	location->symbol = random_name(profile, &seed);
	location->has_function = location->symbol || random_below(&seed, 2);
	location->function = location->has_function ? key.offset & ~0xffULL : 0;
	location->linkage_name = location->symbol ? random_name(profile, &seed) : NULL;
	location->module = object->kind == OBJECT_KERNEL ? random_name(profile, &seed) : NULL;
	seed = lore(maker, 'l', which, key.offset);
	location->instruction = random_name(profile, &seed);
	if (is_stripped)
		location->symbol = location->linkage_name = NULL;
	else if (object->kind == OBJECT_FILE)
		make_source(profile, location, seed);
	return id;
}

/* Stack N is a call below stack N / 2, so they share their outer frames. */
static inline u32 make_stack(struct maker *maker, u32 which)
{
	u32 stack = 0;

	for (int shift = 31; shift >= 0; shift--) {
		u64 seed = lore(maker, 's', which >> shift, 0);

		if (which >> shift == 1)
			stack = profile__add_cut(maker->profile,
						 which % 3 ? CUT_NONE : which % CUT_COUNT);
		else if (which >> shift)
			stack = profile__add_frame(
				maker->profile, make_location(maker, &seed, RETURN_ADDRESS), stack);
	}
	return stack;
}

static inline u32 random_stack(struct maker *maker)
{
	return maker->plan.lacks_stacks ? 0 : make_stack(maker, random_below(&maker->seed, STACKS));
}

/* Each page is in one place, which in odd worlds repeats each 4 GiB. Offsets are addresses. */
static inline u32 make_place(struct maker *maker, u64 address)
{
	u64 page = (maker->plan.world % 2 ? (u32)address : address) & grain__mask(GRAIN_PAGE);
	u64 seed = lore(maker, 'p', page, 0);
	struct place_key key = { .object = NO_ID, .kind = random_below(&seed, PLACE_STATIC + 3) };
	u32 id;

	key.kind = MIN(key.kind, PLACE_STATIC);
	if (key.kind >= PLACE_FILE)
		key.object = make_object(maker, random_below(&seed, FILE_OBJECTS));
	if (key.kind == PLACE_FILE) {
		key.device = random_edge(&seed);
		key.inode = random_edge(&seed);
	} else if (key.kind == PLACE_STATIC) {
		key.variable_start = page;
		key.variable_size = random_edge(&seed) ?: 1;
	} else if (key.kind == PLACE_HEAP) {
		key.allocation = random_below(&seed, ALLOCATION_UNTRACKED + 1);
		if (key.allocation == ALLOCATION_AT_SITE)
			key.site = make_stack(maker, 2 + 2 * random_below(&seed, 2));
	}
	id = profile__add_place(maker->profile, &key);
	if (key.kind == PLACE_STATIC)
		profile__place(maker->profile, id)->variable = random_name(maker->profile, &seed);
	return id;
}

/* It leaves enough for each later row to have a little. */
static inline u64 take_from(u64 *room, u64 *seed)
{
	u64 wanted = random_edge(seed), taken = wanted < *room - MIN(*room, 1 << 20) ? wanted : 1;

	*room -= taken;
	return taken;
}

static inline struct totals random_totals(struct maker *maker, bool has_weight)
{
	struct totals totals = { .samples = take_from(&maker->cost_room, &maker->seed) ?: 1 };

	totals.period = take_from(&maker->period_room, &maker->seed);
	totals.weight = has_weight ? take_from(&maker->cost_room, &maker->seed) : 0;
	totals.weighed = totals.weight ? totals.samples : 0;
	return totals;
}

static inline void make_accesses(struct maker *maker, struct event *event,
				 const struct data_row_key *data, u64 address)
{
	struct access access = { .code_row = data->code_row, .place = data->place };
	u64 *seed = &maker->seed;

	access.address = access.offset = address;
	access.inferred = data->inferred;
	for (u32 count = data->grain == GRAIN_REGION ? 0 : random_below(seed, 4); count; count--) {
		access.time = random_edge(seed);
		access.tid = random_edge32(seed);
		access.weight = random_edge32(seed);
		access.cpu = random_edge32(seed);
		access.size = random_edge32(seed);
		access.priority = random_below(seed, UINT32_MAX);
		reservoir__offer(&event->reservoir, &access);
	}
}

static inline void make_row(struct maker *maker, struct event *event)
{
	static const u64 sources[] = { DATA_SRC_UNKNOWN, L1_HIT, RAM_HIT, DATA_SRC_LOCKED | 4 };
	u64 *seed = &maker->seed, address = random_edge(seed);
	struct totals totals = random_totals(maker, event->has_weights);
	struct code_row_key code = { .location = make_location(maker, seed, 0) };
	struct data_row_key data = { .address = address, .offset = address };

	code.data_src = random_below(seed, 2) ? PICK(seed, sources) : random_edge(seed);
	code.context = make_context(maker, seed);
	code.stack = random_stack(maker);
	code.flags = random_below(seed, 2 * CODE_AFTER_FLUSH);
	for (u32 turns = 1 + random_below(seed, 2); turns; turns--) {
		data.code_row = event__add_code(event, &code, &totals);
		data.place = make_place(maker, data.address);
		data.grain = data.place == UNKNOWN_PLACE ? GRAIN_REGION : random_below(seed, 4);
		data.inferred = random_below(seed, 2);
		data.latency = totals.weighed ? 1 + random_below(seed, LATENCY_BUCKETS - 1) : 0;
		event__add_data(event, data, &totals);
		if (totals.weighed)
			event__latency(event, data.code_row)->buckets[data.latency] +=
				totals.weighed;
		make_accesses(maker, event, &data, data.address);
		data.address = data.offset = random_edge(seed);
		totals = random_totals(maker, event->has_weights);
	}
}

static inline void make_other_rows(struct maker *maker, struct event *event)
{
	struct other_row_key other = { .context = make_context(maker, &maker->seed) };
	struct block_row block = { .key = { .start = NO_ID, .context = other.context } };
	struct totals totals = random_totals(maker, false);

	other.stack = random_stack(maker);
	event__add_other(event, other, &totals);
	block.key.end = make_location(maker, &maker->seed, 0);
	if (random_below(&maker->seed, 2))
		block.key.start = make_location(maker, &maker->seed, 0);
	block.records = take_from(&maker->cost_room, &maker->seed);
	block.cycles = take_from(&maker->cost_room, &maker->seed);
	event__add_block(event, &block);
}

static inline void make_event(struct maker *maker, enum event_kind kind)
{
	static const char *const names[] = { "stall", "faults", "loads", "cycles" };
	struct event *event = event__new(maker->profile, names[kind], kind);
	u64 *seed = &maker->seed, host = lore(maker, 'h', maker->plan.host, 0);

	event->period = random_below(seed, 2) ? 1000 : random_edge(seed);
	event->reservoir.capacity = ACCESS_CAPACITY;
	event->has_expected = random_below(seed, 4);
	event->expected =
		event->has_expected ? random_edge(seed) / maker->plan.parts / ARRAY_SIZE(names) : 0;
	array_for_each(count, event->lost)
		*count = take_from(&maker->cost_room, seed);
	array_for_each(count, event->verdicts)
		*count = random_edge(seed) / maker->plan.parts;
	for (u32 cpus = kind == EVENT_MEMORY ? random_below(&host, 4) : 0; cpus; cpus--)
		vec_push(&event->hardware.pmus, random_name(maker->profile, &host));
	maker->period_room = UINT64_MAX / maker->plan.parts;
	for (u32 i = 0; i < maker->plan.rows; i++)
		(random_below(seed, 8) ? make_row : make_other_rows)(maker, event);
}

static inline void make_info(struct maker *maker, struct capture_info *info)
{
	static const char *const hosts[] = { "one", "two", NULL };
	struct profile *profile = maker->profile;
	u64 *seed = &maker->seed;

	info->target =
		random_name(profile, seed) ?: profile__string(profile, "a rather long command");
	info->host = profile__string(profile, hosts[maker->plan.host]);
	info->boot_id = profile__string(profile, hosts[maker->plan.boot]);
	info->machine = random_name(profile, seed);
	info->start_time = random_edge(seed);
	info->clock_start = random_edge(seed);
	info->duration = random_edge(seed) / maker->plan.parts;
	info->arguments = random_edge(seed);
	info->coverage = random_below(seed, COVERAGE_WINDOW + 1);
	info->cache_bytes[2] = random_edge(seed);
	info->lost_mapping_records = random_edge(seed) / maker->plan.parts;
	info->has_cpu = info->has_tid = true;
	profile__note(profile, "Note %" PRIu64 ".", random_below(seed, 3));
}

/* It has one to four events. */
static inline struct profile *random_profile(struct blueprint plan)
{
	struct maker maker = { .plan = plan, .profile = profile__new() };
	u32 first, count;

	maker.seed = hash__mix(plan.world, plan.seed);
	maker.cost_room = UINT64_MAX / plan.parts;
	make_info(&maker, &maker.profile->info);
	first = random_below(&maker.seed, 4);
	count = 1 + random_below(&maker.seed, 4);
	for (u32 i = 0; i < count; i++)
		make_event(&maker, (first + i) % 4);
	return maker.profile;
}
