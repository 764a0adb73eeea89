#include "enrich/stored.h"

#include "enrich/missing.h"
#include "enrich/types.h"
#include "enrich/variables.h"
#include "symbols/recorded.h"

enum trait {
	HAS_CODE = 1,
	HAS_SOURCE = 2,
	LACKS_NAMES = 4,
	LACKS_VARIABLES = 8,
	HAS_TYPES = 16,
};

static u8 *traits_of_objects(const struct profile *profile)
{
	u8 *traits = alloc__zeroed(profile->objects.len, sizeof(*traits));

	table_for_each(struct location, location, &profile->locations)
		traits[location->key.object] |= HAS_CODE | (location->symbol ? 0 : LACKS_NAMES) |
						(location->source_file ? HAS_SOURCE : 0) |
						(location->typed.type ? HAS_TYPES : 0);
	table_for_each(struct place, place, &profile->places) {
		if (place->key.kind == PLACE_STATIC && !place->variable)
			traits[place->key.object] |= LACKS_VARIABLES;
	}
	return traits;
}

/* A store that has any type got each object's together with its source lines. */
static u8 signs_of_types(const struct profile *profile, const struct object *object)
{
	return HAS_TYPES | (profile->types.len && !object->source_gap ? HAS_SOURCE : 0);
}

/* With no build id, only the very file that was sampled will do. */
struct binary *stored__find_binary(struct binaries *binaries, const struct object *object)
{
	struct mapping mapping = { .executable = true,
				   .path = object->path,
				   .build_id = object->key.build_id };
	struct binary *binary;
	struct stat status;

	if (object->key.kind != OBJECT_FILE || !object->path)
		return NULL;
	if (!mapping.build_id) {
		if (stat(object->path, &status) != 0)
			return NULL;
		mapping.device = status.st_dev;
		mapping.inode = status.st_ino;
	}
	binary = binaries__for_mapping(binaries, 0, &mapping);
	/* Its locations have only file offsets, of which a debug file knows nothing. */
	if (object->symbols < SYMBOLS_EXPORTED)
		recorded__fetch(binary);
	return mapping.build_id || (binary->opened &&
				    binary__has_fingerprint(binary, object->key.instance))
		       ? binary
		       : NULL;
}

void stored__fill_gaps(struct profile *profile, struct binaries *binaries, bool wants_source,
		       enum typing typing)
{
	CLEANUP(enricher__free) struct enricher enricher = enricher__of(profile, binaries, NULL);
	AUTO_FREE u8 *traits = traits_of_objects(profile);

	table_for_each(struct object, object, &profile->objects) {
		u8 its = traits[table__id(&profile->objects, object)];
		bool has_gaps =
			(its & LACKS_NAMES) ||
			((its & LACKS_VARIABLES) && object->symbols != SYMBOLS_ALL) ||
			(wants_source && (its & HAS_CODE) &&
			 (!(its & HAS_SOURCE) || object->source_gap)) ||
			(typing && (its & HAS_CODE) && !(its & signs_of_types(profile, object)));
		struct binary *binary = has_gaps ? stored__find_binary(binaries, object) : NULL;

		object->binary = binary ? binary->id : NO_ID;
	}
	if (!binaries->all.len)
		return;
	enricher.fills_gaps = true;
	enricher.wants_source = wants_source;
	enricher.typing = typing;
	types__trust_stored(&enricher);
	variables__attribute(&enricher);
	enricher__catch_up(&enricher);
	missing__note_servers(&enricher);
	table_for_each(struct object, object, &profile->objects) {
		const struct binary *binary =
			enricher__binary(&enricher, table__id(&profile->objects, object));

		if (binary && binary->build && build__has_symtab(binary->build) &&
		    (binary->opened || object->symbols >= SYMBOLS_EXPORTED))
			object->symbols = SYMBOLS_ALL;
		object->binary = NO_ID;
	}
}
