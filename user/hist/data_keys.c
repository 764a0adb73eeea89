/* The keys that need the data rows. */
#include "hist/values.h"

/* Keeps apart the kinds of number that stand first in an address's identity. */
enum scope {
	SCOPE_NONE,
	SCOPE_VARIABLE,
	SCOPE_SHARED,
	SCOPE_IMAGE,
	SCOPE_KERNEL
};

static const struct place *place_of(const struct row *row)
{
	return profile__place(row->profile, row->data->key.place);
}

static const char *data_object_of(const struct row *row)
{
	static const char *const regions[] = {
		[PLACE_UNKNOWN] = NULL,	   [PLACE_ANONYMOUS] = "[anon]", [PLACE_HEAP] = "[heap]",
		[PLACE_STACK] = "[stack]", [PLACE_KERNEL] = "[kernel]",
	};
	const struct place *place = place_of(row);

	if (place->key.object != NO_ID)
		return profile__object(row->profile, place->key.object)->key.name;
	return regions[place->key.kind];
}

struct identity identify_data_object(const struct row *row, struct strings *scratch UNUSED)
{
	return (struct identity){ .text = data_object_of(row) };
}

void format_data_object(const struct entry *entry, struct cell *cell)
{
	cell__set_text(cell, data_object_of(&entry->first));
}

struct identity identify_variable(const struct row *row, struct strings *scratch)
{
	const struct place *place = place_of(row);

	if (!place->variable)
		return identify_data_object(row, scratch);
	return (struct identity){ place->variable,
				  { place->key.object, place->key.variable_start } };
}

void format_variable(const struct entry *entry, struct cell *cell)
{
	cell__set_text(cell, place_of(&entry->first)->variable ?: data_object_of(&entry->first));
}

static u64 scope(enum scope kind, u64 number, u32 grain)
{
	return number << 8 | kind << 4 | grain;
}

/* A datum is one place in one process, or one place in a mapping that processes share. */
static struct identity identify_datum(const struct row *row, u32 grain)
{
	const struct data_row_key *data = &row->data->key;
	const struct place *place = place_of(row);
	u32 image = row__context(row)->key.image;
	u64 mask = grain__mask(grain);

	if (place->key.inode)
		return (struct identity){ .numbers = { scope(SCOPE_SHARED,
							     place__file_hash(&place->key), grain),
						       data->offset & mask } };
	if (place->key.kind == PLACE_KERNEL)
		return (struct identity){ .numbers = { scope(SCOPE_KERNEL, 0, grain),
						       data->address & mask } };
	return (struct identity){ .numbers = { scope(SCOPE_IMAGE, image, grain),
					       data->address & mask } };
}

struct identity identify_data_symbol(const struct row *row, struct strings *scratch UNUSED)
{
	const struct data_row_key *data = &row->data->key;
	const struct place *place = place_of(row);

	if (place->variable)
		return (struct identity){ place->variable,
					  { scope(SCOPE_VARIABLE, data->place, data->grain),
					    data->offset } };
	return data->grain == GRAIN_REGION ? (struct identity){} : identify_datum(row, data->grain);
}

/* `mask` keeps the bits to show. A line or page can begin before its variable does. */
static void format_address(const struct row *row, u64 mask, bool clamp, struct cell *cell)
{
	const struct place *place = place_of(row);
	u64 offset = row->data->key.offset & mask, start = place->key.variable_start;

	cell->prefix = place->key.kind == PLACE_KERNEL ? "[k] " : "[.] ";
	if (place->variable && (clamp || offset >= start))
		cell__print(cell, "%s+0x%" PRIx64, place->variable, MAX(offset, start) - start);
	else if (place->variable)
		cell__print(cell, "%s-0x%" PRIx64, place->variable, start - offset);
	else
		cell__print(cell, "0x%" PRIx64, row->data->key.address & mask);
}

void format_data_symbol(const struct entry *entry, struct cell *cell)
{
	const struct row *row = &entry->first;
	u32 grain = row->data->key.grain;

	if (grain == GRAIN_REGION) {
		cell->prefix = place_of(row)->variable ? "[.] " : "";
		cell__set_text(cell, place_of(row)->variable);
		return;
	}
	format_address(row, ~0ULL, true, cell);
	if (grain != GRAIN_BYTE)
		snprintf(cell->suffix, sizeof(cell->suffix), " (%s)", grain__name(grain));
}

struct identity identify_cache_line(const struct row *row, struct strings *scratch UNUSED)
{
	if (row->data->key.grain > GRAIN_LINE)
		return (struct identity){};
	return identify_datum(row, GRAIN_LINE);
}

void format_cache_line(const struct entry *entry, struct cell *cell)
{
	if (entry->first.data->key.grain <= GRAIN_LINE)
		format_address(&entry->first, grain__mask(GRAIN_LINE), false, cell);
}

struct identity identify_inferred(const struct row *row, struct strings *scratch UNUSED)
{
	return (struct identity){ .numbers = { row->data->key.inferred } };
}

void format_inferred(const struct entry *entry, struct cell *cell)
{
	cell__set_boolean(cell, entry->inferred);
}
