#include "enrich/names.h"

#include "symbols/demangle.h"
#include "symbols/frames.h"
#include "symbols/relocations.h"
#include "symbols/symtab.h"

struct name names__of_symbol(struct enricher *enricher, struct binary *binary,
			     const struct symbol *symbol)
{
	struct known_name *known = table__intern(
		&enricher->names, &(struct name_key){ symbol->start, symbol->name, binary->id });

	if (!known->name.readable) {
		AUTO_FREE char *raw = symtab__name(binary, symbol);
		AUTO_FREE char *readable = raw ? demangle(raw, &binary->slow_names) : NULL;

		known->name.readable = profile__string(enricher->profile, readable);
		if (raw && strcmp(raw, readable) != 0)
			known->name.linkage = profile__string(enricher->profile, raw);
	}
	return known->name;
}

static const char *with_suffix(struct profile *profile, struct binary *binary, const char *raw,
			       const char *suffix)
{
	AUTO_FREE char *readable = demangle(raw, &binary->slow_names);
	size_t size = strlen(readable) + strlen(suffix) + 1;
	AUTO_FREE char *name = alloc__zeroed(size, 1);

	snprintf(name, size, "%s%s", readable, suffix);
	return profile__string(profile, name);
}

bool names__function(struct enricher *enricher, struct binary *binary, u64 address,
		     struct name *name, struct range *bounds)
{
	const struct symbol *symbol = symtab__function(binary, address);
	const struct plt_entry *entry = NULL;

	*name = symbol ? names__of_symbol(enricher, binary, symbol) : (struct name){};
	if (symbol)
		*bounds = (struct range){ symbol->start, symbol->start + symbol->size };
	/* mold gives PLT entries symbols of its own spelling. */
	if (!name->readable || strstr(name->readable, "$plt"))
		entry = relocations__plt_entry(binary, address);
	if (entry) {
		*name = (struct name){ .readable = with_suffix(enricher->profile, binary,
							       entry->name, PLT_SUFFIX) };
		*bounds = entry->range;
	}
	return entry || symbol || frames__find(binary, address, bounds);
}

static const char *slot_name(struct enricher *enricher, struct binary *binary,
			     const struct got_entry *slot)
{
	const struct symbol *symbol = NULL;
	AUTO_FREE char *own = NULL;

	if (!slot->name)
		symbol = symtab__function(binary, slot->target)
				 ?: symtab__variable(binary, slot->target, &(struct range){});
	if (symbol && symbol->start == slot->target)
		own = symtab__name(binary, symbol);
	if (!slot->name && !own)
		return NULL;
	return with_suffix(enricher->profile, binary, slot->name ?: own, GOT_SUFFIX);
}

struct label names__label(struct enricher *enricher, struct binary *binary, u64 address)
{
	const struct symbol *variable = symtab__variable(binary, address, &(struct range){});
	const struct got_entry *slot = relocations__got_entry(binary, address);
	struct range bounds;
	struct name name;

	if (slot)
		return (struct label){ address, 0, slot_name(enricher, binary, slot) };
	if (variable)
		return (struct label){ address, address - variable->start,
				       names__of_symbol(enricher, binary, variable).readable };
	if (names__function(enricher, binary, address, &name, &bounds))
		return (struct label){ address, address - bounds.start, name.readable };
	return (struct label){ .address = address };
}
