/* Each step keeps the hottest of the rows that are left, and makes the others coarser. */
#include "base/text.h"
#include "profile/event.h"
#include "profile/podium.h"
#include "profile/slim_steps.h"

/* No file is that long, so nobody looks for an instruction at such an offset. */
#define FOLDED_BIT (1ULL << 62)
/* Of the data rows, at least one in so many is for addresses. */
#define MINOR_PART 8

struct folder {
	struct profile *profile;
	struct event *event;
	struct table *pidless;
	struct code_row_key *keys; /* by row */
	bool *settled;		   /* likewise */
};

bool profile__has_folds(const struct profile *profile)
{
	for (u32 id = 0; id < profile->locations.len; id++) {
		if (location__is_folded(profile__location(profile, id)))
			return true;
	}
	return false;
}

u64 location__next_offset(const struct location *location)
{
	const char *symbol = location->symbol ?: "";

	return hash__mix(location->key.offset + 1, hash__text(symbol)) | FOLDED_BIT;
}

static u32 add_folded(struct profile *profile, struct location folded)
{
	struct location *known;

	folded.key.offset = folded.function ^ FOLDED_BIT;
	folded.key.version = FOLDED_CODE;
	/* It must not pass for the function's first instruction. */
	folded.address = folded.function - folded.has_function;
	while ((known = table__find(&profile->locations, &folded.key)) &&
	       !(text__same(known->symbol, folded.symbol) &&
		 text__same(known->module, folded.module)))
		folded.key.offset = location__next_offset(&folded);
	if (!known) {
		known = table__intern(&profile->locations, &folded.key);
		*known = folded;
	}
	return table__id(&profile->locations, known);
}

/* NO_ID if it is in no known function. */
static u32 function_of(struct profile *profile, u32 location)
{
	const struct location *at = profile__location(profile, location);

	if (location__is_folded(at))
		return text__same(at->symbol, RARE_CODE) ? NO_ID : location;
	if (!at->symbol && !at->has_function)
		return NO_ID;
	return add_folded(profile, (struct location){ .key.object = at->key.object,
						      .symbol = at->symbol,
						      .linkage_name = at->linkage_name,
						      .module = at->module,
						      .function = at->function,
						      .has_function = at->has_function });
}

/* Generated code is an object for each process, and loses its pid with the row. */
static u32 rare_code_near(const struct folder *folder, const struct code_row_key *key)
{
	struct profile *profile = folder->profile;
	const struct location *at = profile__location(profile, key->location);
	struct object object = *profile__object(profile, at->key.object);
	u32 id = at->key.object;

	if (object__belongs_to_image(&object.key)) {
		object.key.instance = profile__context(profile, key->context)->key.image;
		id = profile__add_object(profile, &object);
	}
	return add_folded(
		profile,
		(struct location){ .key.object = id, .symbol = RARE_CODE, .module = at->module });
}

static u32 rare_code_anywhere(const struct folder *folder)
{
	struct object object = { .key.kind = OBJECT_UNKNOWN, .binary = NO_ID };

	object.key.instance = slim__pidless_image(folder->profile, folder->pidless, NULL);
	return add_folded(folder->profile, (struct location){ .key.object = profile__add_object(
								      folder->profile, &object),
							      .symbol = RARE_CODE });
}

/*
 * Settles the rows of the `count` hottest of these keys. A row whose location is NO_ID waits.
 * One that is settled already counts for its key, so a hot function stays whole.
 */
static u32 settle(const struct folder *folder, const struct code_row_key *keys, u32 count)
{
	CLEANUP(podium__free) struct podium podium = podium__new(sizeof(*keys));
	const struct event *event = folder->event;

	for (u32 id = 0; id < event->code_rows.len; id++) {
		if (keys[id].location != NO_ID)
			podium__add(&podium, &keys[id],
				    event__measure(event, &event__code_row(event, id)->totals),
				    !folder->settled[id]);
	}
	count = podium__pick(&podium, count);
	for (u32 id = 0; id < event->code_rows.len; id++) {
		if (!folder->settled[id] && keys[id].location != NO_ID &&
		    podium__has(&podium, &keys[id])) {
			folder->keys[id] = keys[id];
			folder->settled[id] = true;
		}
	}
	return count;
}

/* How many rows these keys would add. */
static u32 count_waiting(const struct folder *folder, const struct code_row_key *keys)
{
	CLEANUP(table__free) struct table seen = SET_OF(struct code_row_key);

	for (u32 id = 0; id < folder->event->code_rows.len; id++) {
		if (!folder->settled[id])
			table__intern(&seen, &keys[id]);
	}
	return seen.len;
}

/* Objects may take half of the rows from functions, so that hardly a sample is in no object. */
static void fold(const struct folder *folder, u32 rows, const vec_u8 *fleeting)
{
	struct profile *profile = folder->profile;
	const struct event *event = folder->event;
	u32 count = event->code_rows.len, left = rows, for_objects = 0;
	AUTO_FREE struct code_row_key *keys = alloc__zeroed(count, sizeof(*keys));
	AUTO_FREE struct code_row_key *rare = alloc__zeroed(count, sizeof(*rare));

	for (u32 id = 0; id < count; id++) {
		keys[id] = event__code_row(event, id)->key;
		keys[id].stack = 0;
		if (fleeting->items[keys[id].location])
			keys[id].location = NO_ID;
	}
	left -= settle(folder, keys, rows / 3);
	for (u32 id = 0; id < count; id++) {
		const struct code_row_key *key = &event__code_row(event, id)->key;

		rare[id] = keys[id];
		rare[id].location = folder->settled[id] ? NO_ID : rare_code_near(folder, key);
		keys[id].location = function_of(profile, key->location);
	}
	if (count_waiting(folder, keys) > left)
		for_objects = MIN(count_waiting(folder, rare), rows / 2);
	left -= settle(folder, keys, left - for_objects);
	settle(folder, rare, left);
	for (u32 id = 0; id < count; id++) {
		if (!folder->settled[id]) {
			folder->keys[id] = keys[id];
			folder->keys[id].location = rare_code_anywhere(folder);
		}
		/* The callers of an instruction are those of its function. */
		folder->keys[id].stack = event__code_row(event, id)->key.stack;
	}
}

static void note_folds(struct profile *profile, const struct event *event)
{
	bool has_function = false, has_rare = false;

	table_for_each(struct code_row, row, &event->code_rows) {
		const struct location *at = profile__location(profile, row->key.location);
		bool is_rare = location__is_folded(at) && text__same(at->symbol, RARE_CODE);

		has_rare |= is_rare;
		has_function |= location__is_folded(at) && !is_rare;
	}
	if (has_function)
		profile__note(profile, "To bound the store, rarely sampled instructions count for "
				       "their functions, with no offset, line or type.");
	if (has_rare)
		profile__note(profile, "To bound the store, the rarest functions count as %s.",
			      RARE_CODE);
}

void slim__code(struct profile *profile, struct event *event, u32 rows, const vec_u8 *fleeting,
		struct table *pidless)
{
	AUTO_FREE struct code_row_key *keys = alloc__zeroed(event->code_rows.len, sizeof(*keys));
	AUTO_FREE bool *settled = alloc__zeroed(event->code_rows.len, sizeof(*settled));

	fold(&(struct folder){ profile, event, pidless, keys, settled }, rows, fleeting);
	event__rekey(event, keys);
	note_folds(profile, event);
}

/* Of the rows that are finer than `grain`, only the `count` hottest stay so. */
static void coarsen(struct event *event, enum grain grain, u32 count)
{
	CLEANUP(podium__free) struct podium podium = podium__new(sizeof(u32));
	AUTO_FREE struct data_row_key *keys = alloc__zeroed(event->data_rows.len, sizeof(*keys));

	for (u32 id = 0; id < event->data_rows.len; id++) {
		const struct data_row *row = table__at(&event->data_rows, id);

		keys[id] = row->key;
		if (row->key.grain < grain && row->totals.samples > 1)
			podium__add(&podium, &id, event__measure(event, &row->totals), true);
	}
	podium__pick(&podium, count);
	for (u32 id = 0; id < event->data_rows.len; id++) {
		if (!podium__has(&podium, &id))
			keys[id].grain = MAX(keys[id].grain, grain);
		if (keys[id].grain == GRAIN_REGION)
			keys[id].latency = 0;
	}
	event__rekey_data(event, keys);
}

/* The hottest data row of each code row stays in any case, since one has to. */
static void forget_places(struct event *event, u32 count)
{
	CLEANUP(podium__free) struct podium podium = podium__new(sizeof(u32));
	AUTO_FREE struct data_row_key *keys = alloc__zeroed(event->data_rows.len, sizeof(*keys));
	AUTO_FREE u64 *most = alloc__zeroed(event->code_rows.len, sizeof(*most));
	AUTO_FREE u32 *hottest = alloc__zeroed(event->code_rows.len, sizeof(*hottest));

	for (u32 id = 0; id < event->data_rows.len; id++) {
		const struct data_row *row = table__at(&event->data_rows, id);

		keys[id] = row->key;
		if (row->totals.samples >= most[row->key.code_row]) {
			most[row->key.code_row] = row->totals.samples;
			hottest[row->key.code_row] = id;
		}
	}
	table_for_each(struct data_row, row, &event->data_rows) {
		u32 id = table__id(&event->data_rows, row);

		podium__add(&podium, &id, event__measure(event, &row->totals),
			    hottest[row->key.code_row] != id);
	}
	podium__pick(&podium, count);
	for (u32 id = 0; id < event->data_rows.len; id++) {
		if (hottest[keys[id].code_row] != id && !podium__has(&podium, &id))
			keys[id] = (struct data_row_key){ .code_row = keys[id].code_row,
							  .place = UNKNOWN_PLACE,
							  .grain = GRAIN_REGION };
	}
	event__rekey_data(event, keys);
}

void slim__data(struct event *event, u32 rows)
{
	u32 spare = MAX(rows - MIN(rows, event->code_rows.len), rows / MINOR_PART);

	coarsen(event, GRAIN_PAGE, spare / 4);
	if (event->data_rows.len > rows)
		coarsen(event, GRAIN_REGION, spare / 2);
	if (event->data_rows.len > rows)
		forget_places(event, spare / 2);
}
