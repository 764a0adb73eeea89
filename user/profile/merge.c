#include "profile/merge.h"

#include "profile/event.h"

#define MAX_TARGET_LENGTH 48
#define SEVERAL_TARGETS "several targets"
#define SEVERAL_HOSTS \
	"The recordings may be of several hosts: one pid, tid or CPU can mean several."

/* Each array gives, for a number in `from`, the number in `into`. */
struct merger {
	struct profile *into;
	const struct profile *from;
	u32 *images, *contexts, *objects, *locations, *stacks, *places;
};

static bool same_text(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

/* Whether "a + b + c" has this item. */
static bool lists_target(const char *list, const char *item)
{
	size_t length = strlen(item);

	for (const char *at = list; at; at = strstr(at, " + ") ? strstr(at, " + ") + 3 : NULL) {
		if (strncmp(at, item, length) == 0 &&
		    (!at[length] || strncmp(at + length, " + ", 3) == 0))
			return true;
	}
	return false;
}

static const char *joint_target(struct profile *into, const char *added)
{
	const char *known = into->info.target;
	char text[MAX_TARGET_LENGTH + 1];

	if (same_text(known, added) || (known && added && lists_target(known, added)))
		return known;
	if (!known || !added || same_text(known, SEVERAL_TARGETS) ||
	    snprintf(text, sizeof(text), "%s + %s", known, added) > MAX_TARGET_LENGTH)
		return profile__string(into, SEVERAL_TARGETS);
	return profile__string(into, text);
}

void profile__merge_info(struct profile *into, const struct capture_info *from, bool is_first)
{
	struct capture_info *info = &into->info;

	if (is_first) {
		typeof(info->notes) notes = info->notes;

		*info = *from;
		info->target = profile__string(into, from->target);
		info->host = profile__string(into, from->host);
		info->boot_id = profile__string(into, from->boot_id);
		info->machine = profile__string(into, from->machine);
		info->notes = notes;
		return;
	}
	info->target = joint_target(into, from->target);
	if (!same_text(info->host, from->host)) {
		info->host = NULL;
		profile__note(into, SEVERAL_HOSTS);
	}
	if (!info->start_time || (from->start_time && from->start_time < info->start_time)) {
		info->start_time = from->start_time;
		info->clock_start = from->clock_start;
	}
	if (!same_text(info->boot_id, from->boot_id)) {
		info->boot_id = NULL;
		info->clock_start = 0;
	}
	if (!same_text(info->machine, from->machine))
		info->machine = NULL;
	info->duration += from->duration;
	info->arguments = 0;
	if (info->coverage != from->coverage)
		info->coverage = COVERAGE_UNKNOWN;
	for (size_t level = 0; level < ARRAY_SIZE(info->cache_bytes); level++) {
		if (info->cache_bytes[level] != from->cache_bytes[level])
			info->cache_bytes[level] = 0;
	}
	info->lost_mapping_records += from->lost_mapping_records;
	info->per_cpu |= from->per_cpu;
	info->has_cpu &= from->has_cpu;
	info->has_tid &= from->has_tid;
}

static struct event *copy_settings(struct profile *into, const struct event *from)
{
	struct event *event = event__new(into, from->name, from->kind);

	event->period = from->period;
	event->counts_time = from->counts_time;
	event->has_weights = from->has_weights;
	event->has_expected = from->has_expected;
	event->data_row_limit = from->data_row_limit;
	event->reservoir.capacity = from->reservoir.capacity;
	event->hardware.facility = profile__string(into, from->hardware.facility);
	event->hardware.perf_events = profile__string(into, from->hardware.perf_events);
	event->hardware.ldlat = from->hardware.ldlat;
	event->hardware.running_share = from->hardware.running_share;
	return event;
}

/* `part` is how much of the joint time is `from`'s. */
static void add_sampling(struct sampling *sum, const struct sampling *from, double part)
{
	if (!same_text(sum->facility, from->facility))
		sum->facility = NULL;
	if (!same_text(sum->perf_events, from->perf_events))
		sum->perf_events = NULL;
	sum->ldlat = MIN(sum->ldlat, from->ldlat);
	sum->throttles += from->throttles;
	sum->running_share += (from->running_share - sum->running_share) * part;
}

static void add_ledger(struct event *sum, const struct event *from)
{
	if (sum->period != from->period)
		sum->period = 0;
	sum->imported |= from->imported;
	sum->counts_time &= from->counts_time;
	sum->has_weights |= from->has_weights;
	sum->coarsened |= from->coarsened;
	sum->data_row_limit = MAX(sum->data_row_limit, from->data_row_limit);
	sum->reservoir.capacity = MAX(sum->reservoir.capacity, from->reservoir.capacity);
	reservoir__lower_limit(&sum->reservoir, from->reservoir.limit);
	for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
		sum->verdicts[verdict] += from->verdicts[verdict];
	for (int loss = 0; loss < LOSS_COUNT; loss++)
		sum->lost[loss] += from->lost[loss];
	sum->lost_addresses += from->lost_addresses;
	sum->has_expected &= from->has_expected;
	sum->expected = sum->has_expected ? sum->expected + from->expected : 0;
}

struct event *event_sums__add(event_sums *sums, struct profile *into, const struct event *from,
			      u32 source, u64 duration)
{
	struct event_sum *sum = NULL;

	vec_for_each(known, sums) {
		if (!sum && known->source != source && known->event->kind == from->kind &&
		    same_text(known->event->name, from->name))
			sum = known;
	}
	if (!sum) {
		vec_push(sums, (struct event_sum){ .event = copy_settings(into, from) });
		sum = &sums->items[sums->len - 1];
	}
	add_sampling(&sum->event->hardware, &from->hardware,
		     duration && sum->event->duration
			     ? (double)duration / ((double)sum->event->duration + (double)duration)
			     : 0.5);
	add_ledger(sum->event, from);
	sum->source = source;
	sum->event->duration += duration;
	return sum->event;
}

u32 event__merge_code(struct event *into, const struct code_row *row)
{
	u32 id = event__add_code(into, &row->key, &row->totals);
	struct code_row *sum = event__code_row(into, id);

	sum->grain = MAX(sum->grain, row->grain);
	return id;
}

void event__merge_data(struct event *into, const struct data_row *row)
{
	struct data_row *sum = table__intern(&into->data_rows, &row->key);

	totals__add(&sum->totals, &row->totals);
}

/* A profile of several hosts has no host's name, and is not one of an unknown host. */
static bool is_one_host(const struct profile *profile)
{
	vec_for_each(note, &profile->info.notes) {
		if (same_text(*note, SEVERAL_HOSTS))
			return false;
	}
	return true;
}

static void merge_images(const struct merger *merger)
{
	struct known_image {
		struct image_key {
			u64 pid, start_time;
			const char *comm;
		} key;
		u32 number; /* + 1; 0 once it is joined, since one profile's images are all distinct
			     */
	};
	CLEANUP(table__free) struct table known = TABLE_OF(struct known_image);
	struct profile *into = merger->into;
	bool same_host = same_text(into->info.host, merger->from->info.host) && is_one_host(into) &&
			 is_one_host(merger->from);

	for (u32 id = same_host ? into->images.len : 0; id > 0; id--) {
		const struct image *image = &into->images.items[id - 1];
		struct image_key key = { image->pid, image->start_time,
					 profile__string(into, image->comm) };

		((struct known_image *)table__intern(&known, &key))->number = id;
	}
	vec_for_each(image, &merger->from->images) {
		struct image_key key = { image->pid, image->start_time,
					 profile__string(into, image->comm) };
		struct known_image *match = table__intern(&known, &key);

		if (!match->number)
			vec_push(&into->images,
				 (struct image){ image->pid, image->start_time, key.comm });
		merger->images[image - merger->from->images.items] =
			(match->number ?: into->images.len) - 1;
		match->number = 0;
	}
}

static void merge_contexts(const struct merger *merger)
{
	table_for_each(struct context, context, &merger->from->contexts) {
		struct context_key key = context->key;

		key.comm = profile__string(merger->into, key.comm);
		key.cgroup = profile__string(merger->into, key.cgroup);
		key.image = merger->images[key.image];
		merger->contexts[table__id(&merger->from->contexts, context)] =
			profile__add_context(merger->into, &key);
	}
}

/* Whether an offset means the same in every recording. A kernel's offsets change with each boot. */
static bool is_one_build(const struct object_key *key)
{
	return key->kind == OBJECT_FILE && key->build_id;
}

static bool locations_agree(const struct location *a, const struct location *b, bool one_build)
{
	/* Either may lack names, or know a function by another of its names. */
	if (one_build)
		return !a->symbol || !b->symbol || a->function == b->function;
	return same_text(a->symbol, b->symbol) && same_text(a->module, b->module) &&
	       a->address == b->address && a->function == b->function &&
	       (!a->byte_count || !b->byte_count ||
		(a->byte_count == b->byte_count && memcmp(a->bytes, b->bytes, a->byte_count) == 0));
}

/* `next` chains the locations of one object of `from`, starting at `first`. Both are numbers + 1.
 */
static bool object_agrees(const struct merger *merger, u32 object, u32 first, const u32 *next)
{
	bool one_build = is_one_build(&profile__object(merger->into, object)->key);

	for (u32 at = first; at; at = next[at - 1]) {
		const struct location *location = profile__location(merger->from, at - 1), *known;
		struct location_key key = location->key;

		key.object = object;
		known = table__find(&merger->into->locations, &key);
		if (known && !locations_agree(known, location, one_build))
			return false;
	}
	return true;
}

/* An object that disagrees moves to another instance as a whole, so its functions stay whole. */
static void merge_objects(const struct merger *merger)
{
	const struct profile *from = merger->from;
	AUTO_FREE u32 *first = alloc__zeroed(from->objects.len, sizeof(*first));
	AUTO_FREE u32 *next = alloc__zeroed(from->locations.len, sizeof(*next));
	AUTO_FREE bool *taken =
		alloc__zeroed(merger->into->objects.len + from->objects.len, sizeof(*taken));

	for (u32 id = 0; id < from->locations.len; id++) {
		u32 object = profile__location(from, id)->key.object;

		next[id] = first[object];
		first[object] = id + 1;
	}
	for (u32 id = 0; id < from->objects.len; id++) {
		struct object object = *profile__object(from, id);
		bool of_image = object__belongs_to_image(&object.key);
		u32 joined;

		object.binary = NO_ID;
		if (of_image)
			object.key.instance = merger->images[object.key.instance];
		for (;; object.key.instance++) {
			joined = profile__add_object(merger->into, &object);
			if (of_image ||
			    (!taken[joined] && object_agrees(merger, joined, first[id], next)))
				break;
		}
		taken[joined] = true;
		merger->objects[id] = joined;
	}
}

static int knowledge(const struct location *location)
{
	return 4 * (location->symbol != NULL) + 2 * location->has_function +
	       (location->instruction != NULL);
}

static u32 merge_location(struct profile *into, struct location location)
{
	bool one_build = is_one_build(&profile__object(into, location.key.object)->key);
	struct location *known;

	location.symbol = profile__string(into, location.symbol);
	location.linkage_name = profile__string(into, location.linkage_name);
	location.module = profile__string(into, location.module);
	location.instruction = profile__string(into, location.instruction);
	/* Only generated code can still disagree: each recording numbers its versions anew. */
	while ((known = table__find(&into->locations, &location.key)) &&
	       !locations_agree(known, &location, one_build)) {
		if (location.key.version == RETURN_ADDRESS) {
			*known = (struct location){ .key = known->key, .address = known->address };
			return table__id(&into->locations, known);
		}
		location.key.version = hash__mix(hash__bytes(location.bytes, location.byte_count),
						 location.key.version + 1ULL) %
				       RETURN_ADDRESS;
	}
	if (!known || knowledge(&location) > knowledge(known)) {
		known = table__intern(&into->locations, &location.key);
		*known = location;
	}
	return table__id(&into->locations, known);
}

/* Gives each function of a build one name, also where only the side without names had samples. */
static void share_names(struct profile *into)
{
	struct named {
		struct function_key key;
		const char *symbol;
		const char *linkage_name;
	};
	CLEANUP(table__free) struct table names = TABLE_OF(struct named);

	for (int pass = 0; pass < 2; pass++) {
		table_for_each(struct location, location, &into->locations) {
			struct function_key key = { location->function, location->key.object };
			struct named *named;

			if (!location->has_function ||
			    !is_one_build(&profile__object(into, key.object)->key))
				continue;
			named = table__intern(&names, &key);
			if (!named->symbol)
				*named = (struct named){ key, location->symbol,
							 location->linkage_name };
			location->symbol = named->symbol;
			location->linkage_name = named->linkage_name;
		}
	}
}

static void merge_code(const struct merger *merger)
{
	const struct profile *from = merger->from;

	table_for_each(struct location, location, &from->locations) {
		struct location moved = *location;

		moved.key.object = merger->objects[moved.key.object];
		merger->locations[table__id(&from->locations, location)] =
			merge_location(merger->into, moved);
	}
	table_for_each(struct function_code, function, &from->functions)
		profile__add_function(merger->into, merger->objects[function->key.object],
				      function->key.start, function->bytes, function->size);
	table_for_each(struct frame, frame, &from->frames)
		merger->stacks[table__id(&from->frames, frame) + 1] =
			profile__add_frame(merger->into, merger->locations[frame->key.location],
					   merger->stacks[frame->key.callers]);
}

static void merge_places(const struct merger *merger)
{
	struct profile *into = merger->into;

	table_for_each(struct place, place, &merger->from->places) {
		const char *variable = profile__string(into, place->variable);
		struct place_key key = place->key;
		u32 known = into->places.len, id;
		struct place *sum;

		if (key.object != NO_ID)
			key.object = merger->objects[key.object];
		id = profile__add_place(into, &key);
		sum = profile__place(into, id);
		if (id == known ||
		    (key.object != NO_ID && is_one_build(&profile__object(into, key.object)->key)))
			sum->variable = sum->variable ?: variable;
		else if (!same_text(sum->variable, variable))
			sum->variable = NULL;
		merger->places[table__id(&merger->from->places, place)] = id;
	}
}

static void merge_pmus(struct profile *into, struct sampling *sum, const struct sampling *from,
		       bool is_first)
{
	for (size_t cpu = 0; is_first && cpu < from->pmus.len; cpu++)
		vec_push(&sum->pmus, profile__string(into, from->pmus.items[cpu]));
	sum->pmus.len = MIN(sum->pmus.len, from->pmus.len);
	for (size_t cpu = 0; cpu < sum->pmus.len; cpu++) {
		if (!same_text(sum->pmus.items[cpu], from->pmus.items[cpu]))
			sum->pmus.items[cpu] = NULL;
	}
}

static u32 merge_code_row(const struct merger *merger, struct event *sum, const struct event *event,
			  struct code_row row)
{
	struct latency *latency;
	u32 id;

	row.key.location = merger->locations[row.key.location];
	row.key.context = merger->contexts[row.key.context];
	row.key.stack = merger->stacks[row.key.stack];
	id = event__merge_code(sum, &row);
	latency = row.latency ? event__latency(sum, id) : NULL;
	for (int bucket = 0; latency && bucket < LATENCY_BUCKETS; bucket++)
		latency->buckets[bucket] += event->latencies.items[row.latency - 1].buckets[bucket];
	return id;
}

static void merge_rows(const struct merger *merger, struct event *sum, const struct event *event)
{
	AUTO_FREE u32 *code_rows = alloc__zeroed(event->code_rows.len, sizeof(*code_rows));

	for (u32 id = 0; id < event->code_rows.len; id++)
		code_rows[id] = merge_code_row(merger, sum, event, *event__code_row(event, id));
	table_for_each(struct data_row, row, &event->data_rows) {
		struct data_row moved = *row;

		moved.key.code_row = code_rows[row->key.code_row];
		moved.key.place = merger->places[row->key.place];
		event__merge_data(sum, &moved);
	}
	table_for_each(struct other_row, row, &event->other_rows)
		event__add_other(sum, merger->contexts[row->key.context], &row->totals);
	vec_for_each(access, &event->reservoir.accesses) {
		struct access moved = *access;

		moved.code_row = code_rows[access->code_row];
		moved.place = merger->places[access->place];
		reservoir__offer(&sum->reservoir, &moved);
	}
}

static void merge_events(const struct merger *merger)
{
	struct profile *into = merger->into;
	AUTO_VEC event_sums sums = {};

	vec_for_each(event, &into->events) {
		(*event)->duration = event__duration(*event, into);
		vec_push(&sums, (struct event_sum){ *event, 0 });
	}
	vec_for_each(event, &merger->from->events) {
		size_t known = into->events.len;
		struct event *sum = event_sums__add(&sums, into, *event, 1,
						    event__duration(*event, merger->from));

		merge_pmus(into, &sum->hardware, &(*event)->hardware, into->events.len > known);
		merge_rows(merger, sum, *event);
	}
}

/* Rows that look the same need a reason. Objects from `added` on are new. */
static void note_builds(struct profile *into, u32 added)
{
	CLEANUP(table__free)
	struct table names = { .record_size = sizeof(char *), .key_size = sizeof(char *) };

	table_for_each(struct object, object, &into->objects) {
		if (object->key.kind != OBJECT_FILE || !object->key.build_id)
			continue;
		if (table__id(&into->objects, object) < added) {
			table__intern(&names, &object->key.name);
		} else if (object->key.name && table__find(&names, &object->key.name)) {
			profile__note(into,
				      "The recordings have different builds of %.64s, whose "
				      "functions stay apart.",
				      object->key.name);
			return;
		}
	}
}

void profile__merge(struct profile *into, const struct profile *from)
{
	struct merger merger = {
		.into = into,
		.from = from,
		.images = alloc__zeroed(from->images.len, sizeof(u32)),
		.contexts = alloc__zeroed(from->contexts.len, sizeof(u32)),
		.objects = alloc__zeroed(from->objects.len, sizeof(u32)),
		.locations = alloc__zeroed(from->locations.len, sizeof(u32)),
		.stacks = alloc__zeroed(from->frames.len + 1, sizeof(u32)),
		.places = alloc__zeroed(from->places.len, sizeof(u32)),
	};
	u32 known_objects = into->objects.len;
	bool is_first = !into->events.len && !into->info.target;

	merge_images(&merger);
	merge_contexts(&merger);
	merge_objects(&merger);
	merge_code(&merger);
	if (!is_first)
		share_names(into);
	note_builds(into, known_objects);
	merge_places(&merger);
	merge_events(&merger);
	profile__merge_info(into, &from->info, is_first);
	vec_for_each(note, &from->info.notes)
		profile__note(into, "%s", *note);
	free(merger.images);
	free(merger.contexts);
	free(merger.objects);
	free(merger.locations);
	free(merger.stacks);
	free(merger.places);
}
