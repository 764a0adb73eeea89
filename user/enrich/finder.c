#include "enrich/finder.h"

#include "enrich/code.h"
#include "enrich/stored.h"
#include "enrich/types.h"
#include "profile/slim.h"
#include "profile/stacks.h"
#include "symbols/relocations.h"

void finder__init(struct finder *finder, struct profile *profile, struct binaries *binaries)
{
	*finder = (struct finder){ .enricher = enricher__of(profile, binaries, NULL),
				   .described = SET_OF(struct function_key) };
	if (binaries->search && !profile->info.merged)
		types__trust_stored(&finder->enricher);
}

void finder__free(struct finder *finder)
{
	enricher__free(&finder->enricher);
	kernel_code__free(&finder->kernel);
	vec_free(&finder->looked_for);
	table__free(&finder->described);
	free(finder->mere_frames);
}

struct binary *finder__binary(struct finder *finder, u32 id)
{
	struct object *object = profile__object(finder->enricher.profile, id);
	struct binaries *binaries = finder->enricher.binaries;

	while (finder->looked_for.len <= id)
		vec_push(&finder->looked_for, false);
	if (binaries->search && object->binary == NO_ID && !finder->looked_for.items[id]) {
		const struct binary *found = stored__find_binary(binaries, object);

		object->binary = found ? found->id : NO_ID;
	}
	finder->looked_for.items[id] = true;
	return enricher__binary(&finder->enricher, id);
}

/* Without the file, a recording has offsets in place of addresses. */
static bool has_addresses(const struct object *object)
{
	return object->key.kind == OBJECT_FILE && object->symbols >= SYMBOLS_EXPORTED;
}

static bool is_kernel(const struct finder *finder, u32 object)
{
	return profile__object(finder->enricher.profile, object)->key.kind == OBJECT_KERNEL;
}

static bool is_running_kernel(const struct finder *finder, u32 object)
{
	return is_kernel(finder, object) && !finder->enricher.binaries->search;
}

const struct function_code *finder__code(struct finder *finder, u32 object, u64 start, int *bits)
{
	struct profile *profile = finder->enricher.profile;
	struct function_code *code = profile__function(profile, object, start);
	struct function_key key = { start, object };
	struct binary *binary = finder__binary(finder, object);
	struct range bounds;
	struct name name;

	if (!code && is_running_kernel(finder, object))
		code = kernel_code__keep(&finder->kernel, profile, object, start);
	if (code && is_kernel(finder, object))
		*bits = KERNEL_BITS;
	if (!binary || !has_addresses(profile__object(profile, object)))
		return code;
	*bits = *bits ?: binary->bits;
	if (!*bits || table__find(&finder->described, &key))
		return code;
	table__intern(&finder->described, &key);
	if (!code && names__function(&finder->enricher, binary, start, &name, &bounds) &&
	    bounds.start == start)
		code = code__keep(profile, binary, object, bounds);
	if (code)
		code__describe(&finder->enricher, binary, code, *bits);
	return code;
}

bool finder__function(struct finder *finder, u32 object, u64 address, struct name *name, u64 *start)
{
	struct binary *binary = finder__binary(finder, object);
	struct profile *profile = finder->enricher.profile;
	struct kernel_function function;
	struct range bounds;

	if (is_running_kernel(finder, object) &&
	    kernel_code__find(&finder->kernel, address, &function)) {
		*name = (struct name){ .readable = profile__string(profile, function.name),
				       .module = profile__string(profile, function.module) };
		*start = function.start;
		return true;
	}
	if (!binary || !names__function(&finder->enricher, binary, address, name, &bounds))
		return false;
	*start = bounds.start;
	return true;
}

struct code_bytes finder__instruction(struct finder *finder, const struct location *at,
				      u8 buffer[MAX_INSTRUCTION_BYTES])
{
	struct binary *binary = at->byte_count ? NULL : finder__binary(finder, at->key.object);
	u64 address;

	if (binary && binary__code_address(binary, at->key.offset, &address) &&
	    address == at->address)
		return (struct code_bytes){ buffer,
					    binary->bits ? binary__read(binary, address, buffer,
									MAX_INSTRUCTION_BYTES)
							 : 0,
					    binary->bits, address };
	return (struct code_bytes){ at->bytes, at->bits ? at->byte_count : 0, at->bits,
				    at->address };
}

bool finder__slot_target(struct finder *finder, u32 object, u64 slot, u64 *target)
{
	struct binary *binary = finder__binary(finder, object);
	const struct got_entry *entry = binary ? relocations__got_entry(binary, slot) : NULL;

	*target = entry ? entry->target : 0;
	return *target;
}

static void describe_functions(void *context, const u32 *locations, size_t count)
{
	struct finder *finder = context;

	for (size_t i = 0; i < count; i++) {
		const struct location *at =
			profile__location(finder->enricher.profile, locations[i]);

		if (at->has_function && !finder->mere_frames[locations[i]] &&
		    at->key.version != RETURN_ADDRESS)
			finder__code(finder, at->key.object, at->function, &(int){ at->bits });
	}
}

static void visit_all(struct finder *finder, location_visitor *visit)
{
	struct profile *profile = finder->enricher.profile;

	table_for_each(struct location, location, &profile->locations) {
		const struct object *object = profile__object(profile, location->key.object);

		if ((visit || !location->source_file) && has_addresses(object) &&
		    !location__is_folded(location) && finder__binary(finder, location->key.object))
			vec_push(&finder->enricher.unsourced,
				 table__id(&profile->locations, location));
	}
	enricher__add_source(&finder->enricher, visit, finder);
}

void finder__add_source_lines(struct finder *finder)
{
	visit_all(finder, NULL);
}

static void find_binaries_of_variables(struct finder *finder)
{
	table_for_each(struct place, place, &finder->enricher.profile->places) {
		if (place->variable && !place->type && place->key.object != NO_ID)
			finder__binary(finder, place->key.object);
	}
}

void finder__type_accesses(struct finder *finder, const u32 *locations, size_t count)
{
	struct enricher *enricher = &finder->enricher;
	struct profile *profile = enricher->profile;

	for (size_t i = 0; i < (locations ? count : profile->locations.len); i++)
		finder__binary(
			finder,
			profile__location(profile, locations ? locations[i] : i)->key.object);
	for (size_t i = 0; locations && i < count; i++)
		types__queue(enricher, locations[i]);
	if (!locations)
		types__queue_all(enricher);
	types__queue_sites(enricher);
	enricher__add_source(enricher, NULL, NULL);
}

void finder__add_types(struct finder *finder, const u32 *locations, size_t count)
{
	finder__type_accesses(finder, locations, count);
	find_binaries_of_variables(finder);
	types__fill_variables(&finder->enricher);
}

void finder__complete(struct finder *finder)
{
	const struct table *locations = &finder->enricher.profile->locations;

	finder->mere_frames = profile__find_mere_frames(finder->enricher.profile);
	types__queue_all(&finder->enricher);
	visit_all(finder, describe_functions);
	types__fill_variables(&finder->enricher);
	for (u32 id = 0; id < locations->len; id++) {
		if (is_running_kernel(finder,
				      ((struct location *)table__at(locations, id))->key.object))
			describe_functions(finder, &id, 1);
	}
}
