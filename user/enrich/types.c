#include "enrich/types.h"

#include "enrich/code.h"
#include "enrich/names.h"
#include "profile/event.h"
#include "profile/slim.h"
#include "symbols/access_types.h"

/* Of each event. A default report shows 20 rows, and its findings need a few percent each. */
#define HOTTEST_LOCATIONS 64
/* An object's part in them is notable if it is this much of the event, or most of the files'. */
#define NOTABLE_PERCENT 5

enum typing_state {
	NOT_ASKED,
	QUEUED,
	ASKED,
};

static u8 *state_of(vec_u8 *states, u32 id)
{
	while (states->len <= id)
		vec_push(states, NOT_ASKED);
	return &states->items[id];
}

void types__trust_stored(struct enricher *enricher)
{
	struct profile *profile = enricher->profile;
	AUTO_FREE bool *was_read = alloc__zeroed(profile->objects.len + 1, sizeof(*was_read));

	table_for_each(struct location, at, &profile->locations) {
		if (at->typed.type && !profile__object(profile, at->key.object)->source_gap)
			was_read[at->key.object] = true;
	}
	for (u32 id = 0; id < profile->locations.len; id++) {
		if (was_read[profile__location(profile, id)->key.object])
			*state_of(&enricher->location_typing, id) = ASKED;
	}
	for (u32 id = 0; id < profile->places.len; id++) {
		u32 object = profile__place(profile, id)->key.object;

		if (object != NO_ID && was_read[object])
			*state_of(&enricher->place_typing, id) = ASKED;
	}
}

void types__queue(struct enricher *enricher, u32 id)
{
	const struct location *location = profile__location(enricher->profile, id);
	u8 *state = state_of(&enricher->location_typing, id);

	if (*state != NOT_ASKED || location->typed.type || !location->has_function ||
	    location__is_folded(location) || !enricher__binary(enricher, location->key.object))
		return;
	*state = location->key.version == RETURN_ADDRESS ? ASKED : QUEUED;
	vec_push(&enricher->unsourced, id);
}

void types__queue_all(struct enricher *enricher)
{
	vec_for_each(event, &enricher->profile->events) {
		table_for_each(struct code_row, row, &(*event)->code_rows) {
			if (code_row__is_exact(*event, row))
				types__queue(enricher, row->key.location);
		}
	}
}

void types__queue_sites(struct enricher *enricher)
{
	table_for_each(struct place, place, &enricher->profile->places) {
		if (place->key.site)
			types__queue(enricher,
				     profile__frame(enricher->profile, place->key.site)->location);
	}
}

static int compare_costs(const void *a, const void *b, void *costs)
{
	u32 left = *(const u32 *)a, right = *(const u32 *)b;

	return COMPARE(((u64 *)costs)[right], ((u64 *)costs)[left]) ?: COMPARE(left, right);
}

/* Fills in `costs`, which are by location. */
static vec_u32 hottest_locations(const struct event *event, u64 *costs)
{
	vec_u32 locations = {};

	table_for_each(struct code_row, row, &event->code_rows) {
		if (!costs[row->key.location])
			vec_push(&locations, row->key.location);
		costs[row->key.location] += event__measure(event, &row->totals) ?: 1;
	}
	if (locations.len)
		qsort_r(locations.items, locations.len, sizeof(u32), compare_costs, costs);
	locations.len = MIN(locations.len, HOTTEST_LOCATIONS);
	return locations;
}

static void keep_function(struct enricher *enricher, const struct location *location)
{
	struct binary *binary = enricher__binary(enricher, location->key.object);
	struct range bounds;
	struct name name;

	if (binary && location->has_function &&
	    !profile__function(enricher->profile, location->key.object, location->function) &&
	    names__function(enricher, binary, location->function, &name, &bounds))
		code__keep(enricher->profile, binary, location->key.object, bounds);
}

/* By object: whether its DWARF is worth reading. A library's can take a tenth of a second. */
static bool *notable_objects(struct enricher *enricher, const struct event *event,
			     const vec_u32 *hottest, const u64 *costs)
{
	const struct profile *profile = enricher->profile;
	AUTO_FREE u64 *sums = alloc__zeroed(profile->objects.len, sizeof(*sums));
	bool *notable = alloc__zeroed(profile->objects.len, sizeof(*notable));
	struct totals whole = event__whole(event);
	u64 in_files = 0, percent = event__measure(event, &whole) / 100;

	vec_for_each(id, hottest) {
		u32 object = profile__location(profile, *id)->key.object;

		if (profile__object(profile, object)->key.kind != OBJECT_FILE)
			continue;
		sums[object] += costs[*id];
		in_files += costs[*id];
		notable[object] |= costs[*id] > percent * HOT_ACCESS_PERCENT;
	}
	for (u32 object = 0; object < profile->objects.len; object++)
		notable[object] |= sums[object] > MIN(percent * NOTABLE_PERCENT, in_files / 2);
	return notable;
}

static void choose_hottest(struct enricher *enricher, const struct event *event)
{
	AUTO_FREE u64 *costs = alloc__zeroed(enricher->profile->locations.len, sizeof(*costs));
	AUTO_VEC vec_u32 hottest = hottest_locations(event, costs);
	AUTO_FREE bool *notable = notable_objects(enricher, event, &hottest, costs);

	vec_for_each(id, &hottest) {
		const struct location *location = profile__location(enricher->profile, *id);

		keep_function(enricher, location);
		if (notable[location->key.object])
			types__queue(enricher, *id);
	}
}

void types__choose(struct enricher *enricher)
{
	if (enricher->typing == TYPING_NONE)
		return;
	vec_for_each(event, &enricher->profile->events) {
		if (event__samples_accesses(*event))
			choose_hottest(enricher, *event);
	}
	types__queue_sites(enricher);
	if (enricher->typing == TYPING_ALL)
		types__queue_all(enricher);
}

static bool awaits_type(struct enricher *enricher, const struct place *place)
{
	return place->variable && !place->type && place->key.object != NO_ID &&
	       *state_of(&enricher->place_typing, table__id(&enricher->profile->places, place)) ==
		       NOT_ASKED;
}

static void fill_variables_of(struct enricher *enricher, u32 object)
{
	struct binary *binary = enricher__binary(enricher, object);
	struct profile *profile = enricher->profile;
	AUTO_VEC vec_u32 places = {};

	table_for_each(struct place, place, &profile->places) {
		if (place->key.object == object && awaits_type(enricher, place))
			vec_push(&places, table__id(&profile->places, place));
	}
	vec_for_each(id, &places)
		*state_of(&enricher->place_typing, *id) = ASKED;
	if (binary && places.len)
		access_types__fill_places(binary, profile, places.items, places.len);
}

void types__fill(struct enricher *enricher, const u32 *locations, size_t count)
{
	u32 object = profile__location(enricher->profile, *locations)->key.object;
	AUTO_VEC vec_u32 queued = {};

	for (const u32 *id = locations; id < locations + count; id++) {
		u8 *state = state_of(&enricher->location_typing, *id);

		if (*state != QUEUED)
			continue;
		*state = ASKED;
		vec_push(&queued, *id);
	}
	if (!queued.len)
		return;
	access_types__fill(enricher__binary(enricher, object), enricher->profile, queued.items,
			   queued.len);
	fill_variables_of(enricher, object);
}

void types__fill_variables(struct enricher *enricher)
{
	table_for_each(struct place, place, &enricher->profile->places) {
		struct binary *binary;

		if (!awaits_type(enricher, place))
			continue;
		fill_variables_of(enricher, place->key.object);
		binary = enricher__binary(enricher, place->key.object);
		if (binary && binary->build)
			build__stop_reader(binary->build);
	}
}
