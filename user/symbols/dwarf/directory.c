#include "symbols/dwarf/directory.h"

#include <dwarf.h>

#include "recipe.h"

#define MAX_DEPTH 64
#define MAX_NAME_BYTES 1024
/* No further unit is searched after so many entries, which take a few seconds. */
#define MAX_ENTRIES (16 << 20)

struct function_range {
	struct range range;
	Dwarf_Die die;
};

struct read_unit {
	void *key;			      /* its Dwarf_CU */
	VEC(struct function_range) functions; /* by address */
};

struct entry_context {
	void *key; /* where the entry is */
	Dwarf_Die outer;
	Dwarf_Die alias;
};

/* Entries whose names have one hash. */
struct name_chain {
	u64 key;
	u32 last; /* its number in `named` + 1 */
};

struct named_entry {
	Dwarf_Die die;
	u32 earlier;
};

struct unit_walk {
	struct directory *directory;
	struct read_unit unit;
	bool is_thorough; /* it looks into classes and functions */
};

void directory__init(struct directory *directory, struct units *units)
{
	*directory = (struct directory){ .units = units,
					 .read_units = TABLE_OF(struct read_unit),
					 .contexts = TABLE_OF(struct entry_context),
					 .names = TABLE_OF(struct name_chain),
					 .statics = TABLE_OF(struct static_variable),
					 .skimmed.file = units->dwarf,
					 .searched.file = units->dwarf };
}

static u64 name_key(const char *name, bool is_variable)
{
	return hash__text(name) << 1 | is_variable;
}

static void add_name(struct directory *directory, Dwarf_Die *die, const char *name,
		     bool is_variable)
{
	struct name_chain *chain;

	if (!name)
		return;
	chain = table__intern(&directory->names, &(u64){ name_key(name, is_variable) });
	vec_push(&directory->named, (struct named_entry){ *die, chain->last });
	chain->last = directory->named.len;
}

static u32 last_named(const struct directory *directory, const char *name, bool is_variable)
{
	const struct name_chain *chain =
		table__find(&directory->names, &(u64){ name_key(name, is_variable) });

	return chain ? chain->last : 0;
}

static void add_variable(struct directory *directory, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	struct spots spots;

	spots__of_entry(die, DW_AT_location, &spots);
	vec_for_each(spot, &spots) {
		struct static_variable variable = { spot->offset, spot->piece_offset,
						    spot->piece_size, *die };

		if (spot->kind == SPOT_THREAD)
			vec_push(&directory->thread_locals, variable);
		else if (spot->kind == SPOT_STATIC)
			*(struct static_variable *)table__intern(&directory->statics,
								 &variable.key) = variable;
	}
	if (die__attribute(die, DW_AT_external, &attribute))
		add_name(directory, die, die__linkage_name(die), true);
}

static void add_function(struct unit_walk *walk, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		if (start >= walk->directory->units->code_start && start < end)
			vec_push(&walk->unit.functions,
				 (struct function_range){ { start, end }, *die });
	}
}

static void add_alias(struct directory *directory, Dwarf_Die *alias)
{
	struct entry_context *context;
	Dwarf_Die type;

	if (!die__follow(alias, DW_AT_type, &type) || dwarf_hasattr(&type, DW_AT_name) ||
	    !tag__is_record(dwarf_tag(&type)))
		return;
	context = table__intern(&directory->contexts, &type.addr);
	if (!context->alias.addr)
		context->alias = *alias;
}

static bool is_worth_entering(const struct unit_walk *walk, int tag, bool is_defined)
{
	if (tag__is_record(tag))
		return walk->is_thorough || !is_defined;
	return tag == DW_TAG_namespace || tag == DW_TAG_lexical_block ||
	       (tag == DW_TAG_subprogram && is_defined && walk->is_thorough);
}

static void read_children(struct unit_walk *walk, Dwarf_Die *parent, int depth)
{
	struct directory *directory = walk->directory;
	bool is_scope = dwarf_tag(parent) == DW_TAG_namespace || tag__is_record(dwarf_tag(parent));

	die_for_each_child(die, parent) {
		int tag = dwarf_tag(&die);
		bool is_defined = !dwarf_hasattr(&die, DW_AT_declaration);
		bool opens_scope = tag__is_record(tag) || tag == DW_TAG_namespace;

		directory->entries_read++;
		if (is_scope && walk->is_thorough &&
		    (opens_scope || tag == DW_TAG_typedef || tag == DW_TAG_enumeration_type))
			((struct entry_context *)table__intern(&directory->contexts, &die.addr))
				->outer = *parent;
		if (tag == DW_TAG_variable)
			add_variable(directory, &die);
		else if (tag == DW_TAG_typedef && walk->is_thorough)
			add_alias(directory, &die);
		else if (tag == DW_TAG_subprogram && is_defined && walk->is_thorough)
			add_function(walk, &die);
		else if (tag__is_record(tag) && is_defined)
			add_name(directory, &die, die__string(&die, DW_AT_name), false);
		if (depth < MAX_DEPTH && is_worth_entering(walk, tag, is_defined))
			read_children(walk, &die, depth + 1);
	}
}

/* The unit of any entry. The pointer is good until another is read. */
static const struct read_unit *read_unit(struct directory *directory, Dwarf_Die *die)
{
	struct read_unit *known = table__find(&directory->read_units, &die->cu);
	struct unit_walk walk = { directory, { .key = die->cu }, true };
	Dwarf_Die top;

	if (known)
		return known;
	if (dwarf_diecu(die, &top, NULL, NULL))
		read_children(&walk, &top, 0);
	/* A function starts with its address. */
	vec_sort(&walk.unit.functions, compare_u64);
	known = table__intern(&directory->read_units, &die->cu);
	*known = walk.unit;
	return known;
}

static bool read_more(struct directory *directory, struct unit_search *search, bool is_thorough)
{
	Dwarf_Die top;

	if (!search->file || directory->entries_read > MAX_ENTRIES)
		return false;
	if (dwarf_get_units(search->file, search->last, &search->last, NULL, NULL, &top, NULL) !=
	    0) {
		*search = (struct unit_search){ search->file == directory->units->dwarf
							? dwarf_getalt(search->file)
							: NULL,
						NULL };
		return true;
	}
	if (!top.cu || !units__unsplit(directory->units, &top))
		return true;
	if (is_thorough)
		read_unit(directory, &top);
	else if (!table__find(&directory->read_units, &top.cu))
		read_children(&(struct unit_walk){ .directory = directory }, &top, 0);
	return true;
}

bool directory__read_more(struct directory *directory)
{
	return read_more(directory, &directory->skimmed, false) ||
	       read_more(directory, &directory->searched, true);
}

bool directory__function(struct directory *directory, u64 address, Dwarf_Die *function)
{
	const struct function_range *found;
	const struct read_unit *unit;
	Dwarf_Die top;
	size_t next;

	if (!units__entry_at(directory->units, address, &top))
		return false;
	unit = read_unit(directory, &top);
	next = vec_partition(&unit->functions, it->range.start <= address);
	if (!next)
		return false;
	found = &unit->functions.items[next - 1];
	*function = found->die;
	return range__has(found->range, address) &&
	       (next == 1 || !range__has(found[-1].range, address));
}

static bool find_variable(struct directory *directory, u64 address, const char *name,
			  struct static_variable *variable)
{
	const struct static_variable *found =
		address ? table__find(&directory->statics, &address) : NULL;
	u32 named = name ? last_named(directory, name, true) : 0;

	if (found)
		*variable = *found;
	else if (named)
		*variable =
			(struct static_variable){ .die = directory->named.items[named - 1].die };
	return found || (named && text__same(die__linkage_name(&variable->die), name));
}

bool directory__variable(struct directory *directory, u64 address, const char *name,
			 struct static_variable *variable)
{
	while (!find_variable(directory, address, name, variable)) {
		if (!directory__read_more(directory))
			return false;
	}
	return true;
}

bool directory__known_struct(struct directory *directory, const char *name, Dwarf_Die *die)
{
	u32 named = last_named(directory, name, false);

	if (named)
		*die = directory->named.items[named - 1].die;
	return named && text__same(die__string(die, DW_AT_name), name);
}

static struct entry_context context_of(struct directory *directory, Dwarf_Die *die)
{
	const struct entry_context *context;

	read_unit(directory, die);
	context = table__find(&directory->contexts, &die->addr);
	return context ? *context : (struct entry_context){};
}

static void write_name(struct directory *directory, Dwarf_Die die, struct writer *name, int depth)
{
	Dwarf_Die outer;

	die__follow(&die, DW_AT_specification, &die);
	outer = context_of(directory, &die).outer;
	if (outer.addr && depth < MAX_DEPTH) {
		/* A class that is kept in a type unit has only a nameless stand-in here. */
		die__follow(&outer, DW_AT_signature, &outer);
		write_name(directory, outer, name, depth + 1);
	}
	if (!depth || die__string(&die, DW_AT_name))
		writer__add(name, "%s%s", die__string(&die, DW_AT_name) ?: "(anonymous)",
			    depth ? "::" : "");
}

void directory__write_name(struct directory *directory, Dwarf_Die *die, struct writer *name)
{
	write_name(directory, *die, name, 0);
}

bool directory__alias(struct directory *directory, Dwarf_Die *die, Dwarf_Die *alias)
{
	*alias = context_of(directory, die).alias;
	return alias->addr;
}

static u64 hash_of_name(struct directory *directory, Dwarf_Die *die)
{
	char text[MAX_NAME_BYTES];
	struct writer name = writer__over(text, sizeof(text));

	directory__write_name(directory, die, &name);
	return hash__bytes(text, name.length);
}

static u64 hash_of_layout(Dwarf_Die *die)
{
	u64 hash = die__number(die, DW_AT_byte_size);

	die_for_each_child(member, die) {
		const char *name = die__string(&member, DW_AT_name);

		if (dwarf_tag(&member) == DW_TAG_member && name)
			hash = hash__mix(hash__mix(hash, name_key(name, false)),
					 die__number(&member, DW_AT_data_member_location));
	}
	return hash;
}

/* C++ allows a name only one definition, but each file of C can have its own. */
static bool has_one_definition_rule(Dwarf_Die *die)
{
	Dwarf_Die top;
	int language = dwarf_diecu(die, &top, NULL, NULL) ? dwarf_srclang(&top) : -1;

	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_11 ||
	       language == DW_LANG_C_plus_plus_14;
}

/* Skimming finds no class that is in another, but the unit that defines the outer one may. */
static void read_outer_class(struct directory *directory, Dwarf_Die *die)
{
	Dwarf_Die outer = context_of(directory, die).outer;

	if (outer.addr && tag__is_record(dwarf_tag(&outer)) &&
	    dwarf_hasattr(&outer, DW_AT_declaration))
		directory__define(directory, &outer);
}

bool directory__define(struct directory *directory, Dwarf_Die *die)
{
	const char *name = die__string(die, DW_AT_name);
	bool takes_first = has_one_definition_rule(die);
	u64 wanted = hash_of_name(directory, die), layout = 0;
	Dwarf_Die found = {};
	u32 seen = 0;

	if (!name)
		return false;
	read_outer_class(directory, die);
	do {
		u32 last = last_named(directory, name, false);

		for (u32 at = last; at > seen; at = directory->named.items[at - 1].earlier) {
			Dwarf_Die other = directory->named.items[at - 1].die;

			if (takes_first && hash_of_name(directory, &other) == wanted) {
				*die = other;
				return true;
			}
			if (takes_first || !text__same(name, die__string(&other, DW_AT_name)))
				continue;
			if (found.addr && hash_of_layout(&other) != layout)
				return false;
			found = other;
			layout = hash_of_layout(&found);
		}
		seen = last;
	} while (read_more(directory, &directory->skimmed, false));
	*die = found;
	return found.addr && !directory->skimmed.file;
}
