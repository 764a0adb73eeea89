#include "profile/profile.h"

#include <stdarg.h>

#include "base/text.h"
#include "profile/event.h"

struct profile *profile__new(void)
{
	struct profile *profile = NEW(struct profile);

	strings__init(&profile->strings);
	profile->objects = TABLE_OF(struct object);
	profile->locations = TABLE_OF(struct location);
	profile->contexts = TABLE_OF(struct context);
	profile->places = TABLE_OF(struct place);
	profile->frames = TABLE_OF(struct frame);
	profile->inlined_calls = TABLE_OF(struct inlined_call);
	profile->functions = TABLE_OF(struct function_code);
	profile->types = TABLE_OF(struct data_type);
	profile__add_place(profile, &(struct place_key){ .kind = PLACE_UNKNOWN, .object = NO_ID });
	return profile;
}

void profile__free(struct profile **pointer)
{
	struct profile *profile = *pointer;

	if (!profile)
		return;
	vec_for_each(event, &profile->events)
		event__free(*event);
	vec_free(&profile->events);
	vec_free(&profile->images);
	vec_free(&profile->info.notes);
	table__free(&profile->objects);
	table__free(&profile->locations);
	table__free(&profile->contexts);
	table__free(&profile->places);
	table__free(&profile->frames);
	table__free(&profile->inlined_calls);
	table_for_each(struct function_code, function, &profile->functions) {
		free(function->bytes);
		vec_free(&function->lines);
		vec_free(&function->labels);
	}
	table__free(&profile->functions);
	table_for_each(struct data_type, type, &profile->types)
		vec_free(&type->members);
	table__free(&profile->types);
	vec_free(&profile->pagings);
	vec_free(&profile->history.slots);
	vec_free(&profile->history.shares);
	strings__free(&profile->strings);
	free(profile);
	*pointer = NULL;
}

const char *profile__string(struct profile *profile, const char *text)
{
	return strings__intern(&profile->strings, text);
}

void profile__note(struct profile *profile, const char *format, ...)
{
	const char *note;
	va_list arguments;
	char text[512];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	note = profile__string(profile, text);
	vec_push_once(&profile->info.notes, note);
}

u64 *profile__samples_by_context(const struct profile *profile)
{
	u64 *samples = alloc__zeroed(profile->contexts.len, sizeof(*samples));

	vec_for_each(event, &profile->events) {
		table_for_each(struct code_row, row, &(*event)->code_rows)
			samples[row->key.context] += row->totals.samples;
		table_for_each(struct other_row, row, &(*event)->other_rows)
			samples[row->key.context] += row->totals.samples;
	}
	return samples;
}

u64 arguments__hash(char *const *words, size_t count)
{
	u64 hash = 0;

	for (size_t i = 0; i < count && words[i]; i++)
		hash = hash__mix(hash + 1, hash__text(words[i]));
	return hash >> 32 | 1;
}

u32 profile__add_object(struct profile *profile, const struct object *object)
{
	struct object pooled = *object, *entry;

	pooled.key.name = profile__string(profile, object->key.name);
	pooled.key.build_id = profile__string(profile, object->key.build_id);
	pooled.path = profile__string(profile, object->path);
	entry = table__find(&profile->objects, &pooled.key);
	if (!entry) {
		entry = table__intern(&profile->objects, &pooled.key);
		*entry = pooled;
	}
	entry->symbols = MAX(entry->symbols, object->symbols);
	entry->foreign_root |= object->foreign_root;
	return table__id(&profile->objects, entry);
}

u32 profile__add_location(struct profile *profile, const struct location_key *key)
{
	u32 known = profile->locations.len, id = table__intern_id(&profile->locations, key);

	if (id == known)
		profile__location(profile, id)->address = key->offset;
	return id;
}

u32 profile__add_context(struct profile *profile, const struct context_key *key)
{
	return table__intern_id(&profile->contexts, key);
}

u32 profile__add_place(struct profile *profile, const struct place_key *key)
{
	return table__intern_id(&profile->places, key);
}

u32 profile__add_frame(struct profile *profile, u32 location, u32 callers)
{
	return table__intern_id(&profile->frames, &(struct frame_key){ location, callers }) + 1;
}

u32 profile__add_inlined(struct profile *profile, const struct inlined_key *key)
{
	struct inlined_key pooled = *key;

	pooled.function = profile__string(profile, key->function);
	pooled.call_file = profile__string(profile, key->call_file);
	return table__intern_id(&profile->inlined_calls, &pooled) + 1;
}

bool container__goes_by_id(const struct container *container)
{
	return container->id && strlen(container->name) == CONTAINER_SHORT_ID_DIGITS &&
	       text__starts_with(container->id, container->name);
}

void profile__set_container(struct profile *profile, u32 context, const struct container *names)
{
	struct container *known = &profile__context(profile, context)->container;

	if (names->name && (!known->name || container__goes_by_id(known)))
		known->name = profile__string(profile, names->name);
	known->id = known->id ?: profile__string(profile, names->id);
	known->pod = known->pod ?: profile__string(profile, names->pod);
	known->pod_namespace =
		known->pod_namespace ?: profile__string(profile, names->pod_namespace);
}

struct function_code *profile__add_function(struct profile *profile, u32 object, u64 start,
					    const u8 *bytes, u32 size)
{
	struct function_code *function =
		table__intern(&profile->functions, &(struct function_key){ start, object });

	if (function->bytes)
		return function;
	function->bytes = memcpy(alloc__zeroed(size, 1), bytes, size);
	function->size = size;
	return function;
}

const struct label *function_code__label(const struct function_code *code, u64 address)
{
	size_t at = vec_partition(&code->labels, it->address < address);

	return at < code->labels.len && code->labels.items[at].address == address
		       ? &code->labels.items[at]
		       : NULL;
}
