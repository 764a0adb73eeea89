#include "profile/carry.h"

#include "profile/merger.h"
#include "profile/sums.h"

struct image_key {
	u64 pid, start_time;
	const char *comm;
};

/* In the merger's arrays, NO_ID stands for what has not been needed so far. */
struct trip {
	struct carrier *carrier;
	struct merger ids;
};

struct carrier carrier__to(struct profile *into)
{
	return (struct carrier){ .into = into, .images = SET_OF(struct image_key) };
}

void carrier__free(struct carrier *carrier)
{
	table__free(&carrier->images);
	vec_free(&carrier->vacant_images.free);
	vec_free(&carrier->vacant_contexts.free);
}

static void vacate(struct vacancies *vacancies, size_t count)
{
	vec_reserve(&vacancies->free, count);
	memset(vacancies->free.items, true, count);
	vacancies->free.len = count;
	vacancies->next = 0;
}

static u32 occupy(struct vacancies *vacancies, u32 id)
{
	if (id < vacancies->free.len)
		vacancies->free.items[id] = false;
	return id;
}

static u32 intern(struct table *table, struct vacancies *vacancies, const void *key)
{
	const void *known = table__find(table, key);

	if (known)
		return occupy(vacancies, table__id(table, known));
	while (vacancies->next < vacancies->free.len && !vacancies->free.items[vacancies->next])
		vacancies->next++;
	if (vacancies->next == vacancies->free.len)
		return table__intern_id(table, key);
	table__reuse(table, vacancies->next, key);
	return occupy(vacancies, vacancies->next);
}

void carrier__vacate(struct carrier *carrier)
{
	vacate(&carrier->vacant_contexts, carrier->into->contexts.len);
	vacate(&carrier->vacant_images, carrier->images.len);
	table_for_each(struct object, object, &carrier->into->objects) {
		if (object__belongs_to_image(&object->key))
			occupy(&carrier->vacant_images, object->key.instance);
	}
}

static void keep_context(struct carrier *carrier, u32 id)
{
	occupy(&carrier->vacant_contexts, id);
	occupy(&carrier->vacant_images, profile__context(carrier->into, id)->key.image);
}

void carrier__keep(struct carrier *carrier, const struct event *event)
{
	table_for_each(struct code_row, row, &event->code_rows)
		keep_context(carrier, row->key.context);
	table_for_each(struct other_row, row, &event->other_rows)
		keep_context(carrier, row->key.context);
	table_for_each(struct block_row, row, &event->block_rows)
		keep_context(carrier, row->key.context);
}

static u32 carry_image(const struct trip *trip, u32 id)
{
	struct carrier *carrier = trip->carrier;
	struct profile *into = carrier->into;
	struct image image = trip->ids.from->images.items[id];
	u32 number;

	image.comm = profile__string(into, image.comm);
	number = intern(&carrier->images, &carrier->vacant_images,
			&(struct image_key){ image.pid, image.start_time, image.comm });
	if (number == into->images.len)
		vec_push(&into->images, image);
	into->images.items[number] = image;
	return number;
}

static void carry_context(const struct trip *trip, u32 id)
{
	const struct context *context = profile__context(trip->ids.from, id);
	struct profile *into = trip->ids.into;
	struct context_key key = context->key;

	if (trip->ids.contexts[id] != NO_ID)
		return;
	key.comm = profile__string(into, key.comm);
	key.cgroup = profile__string(into, key.cgroup);
	key.image = carry_image(trip, key.image);
	trip->ids.contexts[id] = intern(&into->contexts, &trip->carrier->vacant_contexts, &key);
	profile__set_container(into, trip->ids.contexts[id], &context->container);
}

static u32 carry_object(const struct trip *trip, u32 id)
{
	struct object object = *profile__object(trip->ids.from, id);

	if (trip->ids.objects[id] != NO_ID)
		return trip->ids.objects[id];
	if (object__belongs_to_image(&object.key))
		object.key.instance = carry_image(trip, object.key.instance);
	return trip->ids.objects[id] = profile__add_object(trip->ids.into, &object);
}

/* Its source and type are left behind, to be read again. */
static u32 carry_location(const struct trip *trip, u32 id)
{
	struct profile *into = trip->ids.into;
	u32 known = into->locations.len;
	struct location location;

	if (trip->ids.locations[id] != NO_ID)
		return trip->ids.locations[id];
	location = *profile__location(trip->ids.from, id);
	location.key.object = carry_object(trip, location.key.object);
	trip->ids.locations[id] = profile__add_location(into, &location.key);
	if (trip->ids.locations[id] != known)
		return trip->ids.locations[id];
	location.symbol = profile__string(into, location.symbol);
	location.linkage_name = profile__string(into, location.linkage_name);
	location.module = profile__string(into, location.module);
	location.instruction = profile__string(into, location.instruction);
	location.source_file = NULL;
	location.source_line = location.inlined = 0;
	location.typed = (struct typed_access){};
	*profile__location(into, known) = location;
	return known;
}

static void carry_stack(const struct trip *trip, u32 stack)
{
	const struct profile *from = trip->ids.from;
	AUTO_VEC vec_u32 uncarried = {};

	for (; trip->ids.stacks[stack] == NO_ID; stack = profile__frame(from, stack)->callers)
		vec_push(&uncarried, stack);
	while (uncarried.len) {
		const struct frame_key *frame =
			profile__frame(from, stack = uncarried.items[--uncarried.len]);

		trip->ids.stacks[stack] =
			profile__add_frame(trip->ids.into, carry_location(trip, frame->location),
					   trip->ids.stacks[frame->callers]);
	}
}

static void carry_place(const struct trip *trip, u32 id)
{
	const struct place *place = profile__place(trip->ids.from, id);
	struct profile *into = trip->ids.into;
	struct place_key key = place->key;

	if (trip->ids.places[id] != NO_ID)
		return;
	if (key.object != NO_ID)
		key.object = carry_object(trip, key.object);
	carry_stack(trip, key.site);
	key.site = trip->ids.stacks[key.site];
	trip->ids.places[id] = profile__add_place(into, &key);
	if (place->variable)
		profile__place(into, trip->ids.places[id])->variable =
			profile__string(into, place->variable);
}

static void carry_needs(const struct trip *trip, const struct event *event)
{
	table_for_each(struct code_row, row, &event->code_rows) {
		carry_context(trip, row->key.context);
		carry_location(trip, row->key.location);
		carry_stack(trip, row->key.stack);
	}
	table_for_each(struct data_row, row, &event->data_rows)
		carry_place(trip, row->key.place);
	vec_for_each(access, &event->reservoir.accesses)
		carry_place(trip, access->place);
	table_for_each(struct other_row, row, &event->other_rows) {
		carry_context(trip, row->key.context);
		carry_stack(trip, row->key.stack);
	}
	table_for_each(struct block_row, row, &event->block_rows) {
		carry_context(trip, row->key.context);
		carry_location(trip, row->key.end);
		if (row->key.start != NO_ID)
			carry_location(trip, row->key.start);
	}
}

static u32 *unknown_ids(size_t count)
{
	return memset(alloc__resize(NULL, count + 1, sizeof(u32)), 0xff, (count + 1) * sizeof(u32));
}

void carrier__carry(struct carrier *carrier, const struct profile *from)
{
	AUTO_FREE u32 *contexts = unknown_ids(from->contexts.len);
	AUTO_FREE u32 *objects = unknown_ids(from->objects.len);
	AUTO_FREE u32 *locations = unknown_ids(from->locations.len);
	AUTO_FREE u32 *stacks = unknown_ids(from->frames.len);
	AUTO_FREE u32 *places = unknown_ids(from->places.len);
	struct trip trip = {
		carrier, { carrier->into, from, NULL, contexts, objects, locations, stacks, places }
	};

	stacks[0] = 0;
	vec_for_each(event, &from->events)
		carry_needs(&trip, *event);
	merger__join_events(&trip.ids);
}

struct profile *profile__compact_copy(const struct profile *from)
{
	struct profile *copy = profile__new();
	CLEANUP(carrier__free) struct carrier carrier = carrier__to(copy);

	carrier__carry(&carrier, from);
	profile__merge_info(copy, &from->info, true);
	vec_for_each(note, &from->info.notes)
		profile__note(copy, "%s", *note);
	return copy;
}
