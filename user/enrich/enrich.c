#include "enrich/enrich.h"

#include "arch/arch.h"
#include "symbols/demangle.h"
#include "symbols/frames.h"
#include "symbols/relocations.h"
#include "symbols/symtab.h"

#define MAX_FUNCTION_BYTES (1 << 20)

struct known_name {
	struct name_key {
		u64 start;
		u32 name;
		u32 binary;
	} key;
	const char *name;
	const char *linkage_name;
};

static struct known_name name_of(struct enricher *enricher, struct binary *binary,
				 const struct symbol *symbol)
{
	struct known_name *known = table__intern(
		&enricher->names, &(struct name_key){ symbol->start, symbol->name, binary->id });

	if (!known->name) {
		AUTO_FREE char *raw = symtab__name(binary, symbol);
		AUTO_FREE char *readable = raw ? demangle(raw) : NULL;

		known->name = profile__string(enricher->profile, readable);
		if (raw && strcmp(raw, readable) != 0)
			known->linkage_name = profile__string(enricher->profile, raw);
	}
	return *known;
}

static const char *plt_name(struct profile *profile, const struct plt_entry *entry)
{
	AUTO_FREE char *readable = demangle(entry->name);
	size_t size = strlen(readable) + sizeof("@plt");
	AUTO_FREE char *name = alloc__zeroed(size, 1);

	snprintf(name, size, "%s@plt", readable);
	return profile__string(profile, name);
}

/* Where to look for a location's function: a call can be the last instruction of one. */
static u64 inside_instruction(const struct location *location)
{
	return location->address - (location->key.version == RETURN_ADDRESS);
}

static bool find_function(struct enricher *enricher, struct binary *binary,
			  struct location *location, struct range *bounds)
{
	u64 address = inside_instruction(location);
	const struct symbol *symbol = symtab__function(binary, address);
	struct known_name known =
		symbol ? name_of(enricher, binary, symbol) : (struct known_name){};
	const struct plt_entry *entry = NULL;

	/* mold gives PLT entries symbols of its own spelling. */
	if (!known.name || strstr(known.name, "$plt"))
		entry = relocations__plt_entry(binary, address);
	if (entry) {
		location->symbol = plt_name(enricher->profile, entry);
		*bounds = entry->range;
	} else if (symbol) {
		location->symbol = known.name;
		location->linkage_name = known.linkage_name;
		*bounds = (struct range){ symbol->start, symbol->start + symbol->size };
	} else if (!frames__find(binary, address, bounds)) {
		return false;
	}
	location->function = bounds->start;
	return location->has_function = true;
}

static void keep_code(struct profile *profile, struct binary *binary, u32 object,
		      struct range bounds)
{
	size_t size = bounds.end - bounds.start;
	AUTO_FREE u8 *bytes = NULL;

	if (size > MAX_FUNCTION_BYTES ||
	    table__find(&profile->functions, &(struct function_key){ bounds.start, object }))
		return;
	bytes = alloc__zeroed(size, 1);
	if (size && binary__read(binary, bounds.start, bytes, size) == size)
		profile__add_function(profile, object, bounds.start, bytes, size);
}

static struct binary *binary_of(const struct enricher *enricher, u32 object)
{
	u32 id = profile__object(enricher->profile, object)->binary;

	return id == NO_ID ? NULL : enricher->binaries->all.items[id];
}

static void enrich_file_code(struct enricher *enricher, struct location *location)
{
	struct binary *binary = binary_of(enricher, location->key.object);
	u64 back = location->key.version == RETURN_ADDRESS;
	struct range bounds;
	bool has_function;

	if (!binary ||
	    !binary__code_address(binary, location->key.offset - back, &location->address))
		return;
	location->address += back;
	has_function = find_function(enricher, binary, location, &bounds);
	if (back || enricher->skips_disassembly)
		return;
	if (has_function && enricher->keeps_code)
		keep_code(enricher->profile, binary, location->key.object, bounds);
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
	    !kallsyms__find(enricher->kallsyms, inside_instruction(location), &function))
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
	if (!binary->opened)
		return SYMBOLS_NONE;
	return binary->has_symtab ? SYMBOLS_ALL : SYMBOLS_EXPORTED;
}

static void enrich_location(struct enricher *enricher, struct location *location)
{
	struct object *object = profile__object(enricher->profile, location->key.object);
	char text[256];

	if (object->key.kind == OBJECT_KERNEL) {
		enrich_kernel_code(enricher, location);
		object->symbols =
			kallsyms__available(enricher->kallsyms) ? SYMBOLS_ALL : SYMBOLS_NONE;
	} else {
		enrich_file_code(enricher, location);
		object->symbols = level_of(binary_of(enricher, location->key.object));
	}
	if (!location->byte_count)
		return;
	location->byte_count =
		arch__instruction_length(location->bytes, location->byte_count, location->bits);
	if (arch__format(location->bytes, location->byte_count, location->bits, location->address,
			 text, sizeof(text)))
		location->instruction = profile__string(enricher->profile, text);
}

static void enrich_place(struct enricher *enricher, struct place *place)
{
	struct binary *binary =
		place->key.variable_size ? binary_of(enricher, place->key.object) : NULL;
	const struct symbol *symbol;

	if (!binary)
		return;
	symbol = symtab__variable_of(binary, place->key.variable_start, place->key.variable_size);
	if (symbol)
		place->variable = name_of(enricher, binary, symbol).name;
}

struct enricher enricher__of(struct profile *profile, struct binaries *binaries,
			     struct kallsyms *kallsyms)
{
	return (struct enricher){ .profile = profile,
				  .binaries = binaries,
				  .kallsyms = kallsyms,
				  .names = TABLE_OF(struct known_name) };
}

void enricher__free(struct enricher *enricher)
{
	table__free(&enricher->names);
}

void enricher__catch_up(struct enricher *enricher)
{
	struct profile *profile = enricher->profile;

	while (enricher->locations_done < profile->locations.len)
		enrich_location(enricher, profile__location(profile, enricher->locations_done++));
	while (enricher->places_done < profile->places.len)
		enrich_place(enricher, profile__place(profile, enricher->places_done++));
}
