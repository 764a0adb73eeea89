/* Decides which objects of two profiles are one, and joins their code and data. */
#include "base/text.h"
#include "profile/merger.h"
#include "profile/slim.h"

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
	return text__same(a->symbol, b->symbol) && text__same(a->module, b->module) &&
	       a->address == b->address && a->function == b->function &&
	       (!a->byte_count || !b->byte_count ||
		(a->byte_count == b->byte_count && memcmp(a->bytes, b->bytes, a->byte_count) == 0));
}

/* `next` chains the locations of one object of `from`, from `first` on. Both are numbers + 1. */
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

/* Only one of two recordings may have had debug information. */
static void share_source(struct location *a, struct location *b)
{
	const struct location *from = a->source_file || a->inlined ? a : b;

	a->source_file = b->source_file = from->source_file;
	a->source_line = b->source_line = from->source_line;
	a->inlined = b->inlined = from->inlined;
	a->typed = b->typed = a->typed.type ? a->typed : b->typed;
}

static u32 merge_location(struct profile *into, struct location location)
{
	bool one_build = is_one_build(&profile__object(into, location.key.object)->key);
	struct location *known;

	location.symbol = profile__string(into, location.symbol);
	location.linkage_name = profile__string(into, location.linkage_name);
	location.module = profile__string(into, location.module);
	location.instruction = profile__string(into, location.instruction);
	location.source_file = profile__string(into, location.source_file);
	location.typed.member = profile__string(into, location.typed.member);
	/* Only generated code can still disagree: each recording numbers its versions anew. */
	while ((known = table__find(&into->locations, &location.key)) &&
	       !locations_agree(known, &location, one_build)) {
		if (location.key.version == RETURN_ADDRESS)
			location.key.offset = location__next_offset(&location);
		else
			location.key.version =
				hash__mix(hash__bytes(location.bytes, location.byte_count),
					  location.key.version + 1ULL) %
				RETURN_ADDRESS;
	}
	if (known)
		share_source(known, &location);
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

static void merge_function(struct profile *into, u32 object, const struct function_code *from)
{
	struct function_code *sum =
		profile__add_function(into, object, from->key.start, from->bytes, from->size);
	bool lacks_lines = !sum->lines.len, lacks_labels = !sum->labels.len;

	/* Those of other code would be wrong, and could lie outside this. */
	if (sum->size != from->size || memcmp(sum->bytes, from->bytes, sum->size) != 0)
		return;
	for (size_t i = 0; lacks_lines && i < from->lines.len; i++) {
		struct code_line line = from->lines.items[i];

		line.file = profile__string(into, line.file);
		vec_push(&sum->lines, line);
	}
	for (size_t i = 0; lacks_labels && i < from->labels.len; i++) {
		struct label label = from->labels.items[i];

		label.name = profile__string(into, label.name);
		vec_push(&sum->labels, label);
	}
}

static void merge_code(const struct merger *merger, const u32 *types)
{
	const struct profile *from = merger->from;
	AUTO_FREE u32 *inlined = alloc__zeroed(from->inlined_calls.len + 1, sizeof(*inlined));

	table_for_each(struct inlined_call, call, &from->inlined_calls) {
		struct inlined_key moved = call->key;

		moved.outer = inlined[moved.outer];
		inlined[table__id(&from->inlined_calls, call) + 1] =
			profile__add_inlined(merger->into, &moved);
	}
	table_for_each(struct location, location, &from->locations) {
		struct location moved = *location;

		moved.inlined = inlined[moved.inlined];
		moved.typed.type = types[moved.typed.type];
		moved.key.object = merger->objects[moved.key.object];
		merger->locations[table__id(&from->locations, location)] =
			merge_location(merger->into, moved);
	}
	table_for_each(struct function_code, function, &from->functions)
		merge_function(merger->into, merger->objects[function->key.object], function);
	table_for_each(struct frame, frame, &from->frames)
		merger->stacks[table__id(&from->frames, frame) + 1] =
			profile__add_frame(merger->into, merger->locations[frame->key.location],
					   merger->stacks[frame->key.callers]);
}

static void merge_places(const struct merger *merger, const u32 *types)
{
	struct profile *into = merger->into;

	table_for_each(struct place, place, &merger->from->places) {
		const char *variable = profile__string(into, place->variable);
		struct place_key key = place->key;
		u32 known = into->places.len, id;
		struct place *sum;

		if (key.object != NO_ID)
			key.object = merger->objects[key.object];
		key.site = merger->stacks[key.site];
		id = profile__add_place(into, &key);
		sum = profile__place(into, id);
		if (id == known ||
		    (key.object != NO_ID && is_one_build(&profile__object(into, key.object)->key)))
			sum->variable = sum->variable ?: variable;
		else if (!text__same(sum->variable, variable))
			sum->variable = NULL;
		sum->type = sum->variable ? sum->type ?: types[place->type] : 0;
		merger->places[table__id(&merger->from->places, place)] = id;
	}
}

/* Rows that look the same need a reason. Objects from `added` on are new. */
static void note_builds(struct profile *into, u32 added)
{
	CLEANUP(table__free)
	struct table names = SET_OF(char *);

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

void merger__join_objects(const struct merger *merger)
{
	AUTO_FREE u32 *types = profile__merge_types(merger->into, merger->from);
	u32 known = merger->into->objects.len;

	merge_objects(merger);
	merge_code(merger, types);
	if (known)
		share_names(merger->into);
	note_builds(merger->into, known);
	merge_places(merger, types);
}
