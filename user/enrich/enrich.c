#include "enrich/enrich.h"

#include "arch/arch.h"
#include "enrich/code.h"
#include "enrich/missing.h"
#include "enrich/names.h"
#include "enrich/types.h"
#include "profile/slim.h"
#include "symbols/source_lines.h"
#include "symbols/symtab.h"

static bool find_function(struct enricher *enricher, struct binary *binary,
			  struct location *location, struct range *bounds)
{
	struct name name;

	if (!names__function(enricher, binary, location__inside(location), &name, bounds))
		return false;
	location->symbol = name.readable;
	location->linkage_name = name.linkage;
	location->function = bounds->start;
	return location->has_function = true;
}

struct binary *enricher__binary(const struct enricher *enricher, u32 object)
{
	u32 id = object == NO_ID ? NO_ID : profile__object(enricher->profile, object)->binary;

	return id == NO_ID ? NULL : enricher->binaries->all.items[id];
}

/* A store has the address if the file was at hand when it was written. */
static bool find_address(const struct enricher *enricher, const struct binary *binary,
			 struct location *location)
{
	u64 back = location->key.version == RETURN_ADDRESS, address;

	if (binary__code_address(binary, location->key.offset - back, &address)) {
		location->address = address + back;
		return true;
	}
	return enricher->fills_gaps && !binary->opened &&
	       profile__object(enricher->profile, location->key.object)->symbols >=
		       SYMBOLS_EXPORTED;
}

static void enrich_file_code(struct enricher *enricher, struct location *location)
{
	struct binary *binary = enricher__binary(enricher, location->key.object);
	u64 back = location->key.version == RETURN_ADDRESS;
	struct range bounds;
	bool has_function;

	if (!binary || !find_address(enricher, binary, location))
		return;
	if (enricher->wants_source &&
	    (!location->source_file ||
	     profile__object(enricher->profile, location->key.object)->source_gap))
		vec_push(&enricher->unsourced, table__id(&enricher->profile->locations, location));
	if (location->symbol)
		return;
	has_function = find_function(enricher, binary, location, &bounds);
	if (back || enricher->skips_disassembly)
		return;
	if (has_function && enricher->keeps_code)
		code__keep(enricher->profile, binary, location->key.object, bounds);
	if (!location->byte_count && binary->bits) {
		location->bits = binary->bits;
		location->byte_count = binary__read(binary, location->address, location->bytes,
						    sizeof(location->bytes));
	}
}

static void enrich_kernel_code(struct enricher *enricher, struct location *location)
{
	struct kernel_function function;
	const char *module;

	if (location->symbol ||
	    !kallsyms__find(enricher->kallsyms, location__inside(location), &function))
		return;
	module = profile__string(enricher->profile, function.module);
	/* A recording says for itself which module an address is in. */
	if (enricher->kallsyms->layout && module != location->module)
		return;
	location->symbol = profile__string(enricher->profile, function.name);
	location->module = module;
	location->function = function.start;
	location->has_function = true;
}

static enum symbol_level level_of(const struct binary *binary)
{
	if (!binary)
		return SYMBOLS_UNKNOWN;
	if (!binary->opened || missing__is_too_large(binary))
		return SYMBOLS_NONE;
	if (binary->symtab_bytes || (binary->build && build__has_symtab(binary->build)))
		return SYMBOLS_ALL;
	return SYMBOLS_EXPORTED;
}

static void enrich_location(struct enricher *enricher, struct location *location)
{
	struct object *object = profile__object(enricher->profile, location->key.object);
	char text[MAX_INSTRUCTION_TEXT];

	if (location__is_folded(location) ||
	    (enricher->skips_kernel && object->key.kind == OBJECT_KERNEL))
		return;
	if (enricher->fills_gaps) {
		enrich_file_code(enricher, location);
	} else if (object->key.kind == OBJECT_KERNEL) {
		enrich_kernel_code(enricher, location);
		object->symbols =
			kallsyms__available(enricher->kallsyms) ? SYMBOLS_ALL : SYMBOLS_NONE;
	} else {
		enrich_file_code(enricher, location);
		object->symbols = level_of(enricher__binary(enricher, location->key.object));
	}
	if (!location->byte_count || location->instruction)
		return;
	location->byte_count =
		arch__instruction_length(location->bytes, location->byte_count, location->bits);
	if (arch__format((struct code_bytes){ location->bytes, location->byte_count, location->bits,
					      location->address },
			 SYNTAX_ATT, text, sizeof(text)))
		location->instruction = profile__string(enricher->profile, text);
}

void enricher__name(struct enricher *enricher, u32 location)
{
	enrich_location(enricher, profile__location(enricher->profile, location));
}

void enrich__kernel(struct profile *profile, struct binaries *binaries, struct kallsyms *kallsyms,
		    u32 first)
{
	struct enricher enricher = { .profile = profile,
				     .binaries = binaries,
				     .kallsyms = kallsyms };

	for (u32 id = first; id < profile->locations.len; id++) {
		u32 object = profile__location(profile, id)->key.object;

		if (profile__object(profile, object)->key.kind == OBJECT_KERNEL)
			enricher__name(&enricher, id);
	}
}

static void enrich_place(struct enricher *enricher, struct place *place)
{
	struct binary *binary =
		place->key.variable_size ? enricher__binary(enricher, place->key.object) : NULL;
	const struct symbol *symbol;

	if (!binary || place->variable)
		return;
	symbol = symtab__variable_of(binary, place->key.variable_start, place->key.variable_size);
	if (symbol)
		place->variable = names__of_symbol(enricher, binary, symbol).readable;
}

struct enricher enricher__of(struct profile *profile, struct binaries *binaries,
			     struct kallsyms *kallsyms)
{
	builds__stop_hurrying(&binaries->builds);
	return (struct enricher){ .profile = profile,
				  .binaries = binaries,
				  .kallsyms = kallsyms,
				  .names = TABLE_OF(struct known_name) };
}

void enricher__free(struct enricher *enricher)
{
	table__free(&enricher->names);
	vec_free(&enricher->unsourced);
	vec_free(&enricher->location_typing);
	vec_free(&enricher->place_typing);
}

static int compare_objects(const void *a, const void *b, void *profile)
{
	const struct location *left = profile__location(profile, *(const u32 *)a);
	const struct location *right = profile__location(profile, *(const u32 *)b);

	return COMPARE(left->key.object, right->key.object)
		       ?: COMPARE(left->address, right->address) ?: compare_u32(a, b);
}

/* A location can be queued both for its lines and for its type. */
static void sort_unsourced(struct enricher *enricher)
{
	vec_u32 *ids = &enricher->unsourced;
	size_t kept = 1;

	qsort_r(ids->items, ids->len, sizeof(*ids->items), compare_objects, enricher->profile);
	for (size_t i = 1; i < ids->len; i++) {
		if (ids->items[i] != ids->items[kept - 1])
			ids->items[kept++] = ids->items[i];
	}
	ids->len = kept;
}

void enricher__add_source(struct enricher *enricher, location_visitor *visit, void *context)
{
	struct profile *profile = enricher->profile;
	const u32 *at = enricher->unsourced.items, *end;

	if (!enricher->unsourced.len)
		return;
	sort_unsourced(enricher);
	end = at + enricher->unsourced.len;
	for (const u32 *next = at; at < end; at = next) {
		u32 object = profile__location(profile, *at)->key.object;
		struct binary *binary = enricher__binary(enricher, object);

		while (next < end && profile__location(profile, *next)->key.object == object)
			next++;
		source_lines__fill(binary, profile, at, next - at);
		types__fill(enricher, at, next - at);
		if (visit)
			visit(context, at, next - at);
		if (binary->build->reader_patience)
			profile__object(profile, object)->source_gap = binary->build->source_gap;
		if (!enricher->streams)
			build__stop_reader(binary->build);
	}
	enricher->unsourced.len = 0;
}

void enricher__catch_up(struct enricher *enricher)
{
	struct profile *profile = enricher->profile;

	while (enricher->locations_done < profile->locations.len)
		enrich_location(enricher, profile__location(profile, enricher->locations_done++));
	while (enricher->places_done < profile->places.len)
		enrich_place(enricher, profile__place(profile, enricher->places_done++));
	types__choose(enricher);
	enricher__add_source(enricher, NULL, NULL);
}
