#include "enrich/enrich.h"

#include "arch/arch.h"
#include "symbols/demangle.h"
#include "symbols/frames.h"
#include "symbols/relocations.h"
#include "symbols/symtab.h"

struct known_name {
	const void *key; /* the struct symbol */
	const char *name;
};

struct enricher {
	struct profile *profile;
	struct binaries *binaries;
	struct kallsyms *kallsyms;
	struct table names;	/* a function has many locations, and demangling is slow */
	const char *unreadable; /* one of the files that have samples but cannot be read */
	bool kernel_hidden;
};

static const char *name_of(struct enricher *enricher, struct binary *binary,
			   const struct symbol *symbol)
{
	struct known_name *known = table__intern(&enricher->names, &symbol);

	if (!known->name) {
		AUTO_FREE char *raw = symtab__name(binary, symbol);
		AUTO_FREE char *readable = raw ? demangle(raw) : NULL;

		known->name = profile__string(enricher->profile, readable);
	}
	return known->name;
}

static const char *plt_name(struct profile *profile, const struct plt_entry *entry)
{
	AUTO_FREE char *readable = demangle(entry->name);
	size_t size = strlen(readable) + sizeof("@plt");
	AUTO_FREE char *name = alloc__zeroed(size, 1);

	snprintf(name, size, "%s@plt", readable);
	return profile__string(profile, name);
}

static void find_function(struct enricher *enricher, struct binary *binary,
			  struct location *location)
{
	const struct symbol *symbol = symtab__function(binary, location->address);
	const char *name = symbol ? name_of(enricher, binary, symbol) : NULL;
	const struct plt_entry *entry = NULL;
	struct range frame;

	/* mold gives PLT entries symbols of its own spelling. */
	if (!name || strstr(name, "$plt"))
		entry = relocations__plt_entry(binary, location->address);
	if (entry) {
		location->symbol = plt_name(enricher->profile, entry);
		location->function = entry->range.start;
	} else if (symbol) {
		location->symbol = name;
		location->function = symbol->start;
	} else if (frames__find(binary, location->address, &frame)) {
		location->function = frame.start;
	} else {
		return;
	}
	location->has_function = true;
}

static struct binary *binary_of(const struct enricher *enricher, u32 object)
{
	u32 id = profile__object(enricher->profile, object)->binary;

	return id == NO_ID ? NULL : enricher->binaries->all.items[id];
}

static void enrich_file_code(struct enricher *enricher, struct location *location)
{
	struct binary *binary = binary_of(enricher, location->key.object);

	if (!binary)
		return;
	if (binaries__descriptor(binary) < 0 && binary->inode)
		enricher->unreadable = binary->path;
	if (!binary__code_address(binary, location->key.offset, &location->address))
		return;
	find_function(enricher, binary, location);
	if (!location->byte_count && binary->bits) {
		location->bits = binary->bits;
		location->byte_count = binary__read(binary, location->address, location->bytes,
						    sizeof(location->bytes));
	}
}

static void enrich_kernel_code(struct enricher *enricher, struct location *location)
{
	struct kernel_function function;

	if (kallsyms__find(enricher->kallsyms, location->address, &function)) {
		location->symbol = profile__string(enricher->profile, function.name);
		location->module = profile__string(enricher->profile, function.module);
		location->function = function.start;
		location->has_function = true;
	} else if (!enricher->kernel_hidden && !kallsyms__available(enricher->kallsyms)) {
		enricher->kernel_hidden = true;
		profile__note(enricher->profile, "No kernel names: " KALLSYMS_HIDDEN ".");
	}
}

static void enrich_location(struct enricher *enricher, struct location *location)
{
	char text[256];

	if (profile__object(enricher->profile, location->key.object)->key.kind == OBJECT_KERNEL)
		enrich_kernel_code(enricher, location);
	else
		enrich_file_code(enricher, location);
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
		place->variable = name_of(enricher, binary, symbol);
}

void enrich__profile(struct profile *profile, struct binaries *binaries, struct kallsyms *kallsyms)
{
	struct enricher enricher = { .profile = profile,
				     .binaries = binaries,
				     .kallsyms = kallsyms,
				     .names = TABLE_OF(struct known_name) };

	table_for_each(struct location, location, &profile->locations)
		enrich_location(&enricher, location);
	table_for_each(struct place, place, &profile->places)
		enrich_place(&enricher, place);
	if (enricher.unreadable)
		profile__note(
			profile,
			"Some code has no names: its file was gone, changed or unreadable (%s).",
			enricher.unreadable);
	table__free(&enricher.names);
}
