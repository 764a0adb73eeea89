#include "enrich/variables.h"

#include "profile/sums.h"
#include "symbols/symtab.h"

static u32 place_for(struct enricher *enricher, u32 place, u64 offset, enum grain grain)
{
	struct place_key key = profile__place(enricher->profile, place)->key;
	struct range around = { 0, UINT64_MAX };
	const struct symbol *variable;
	struct binary *binary;

	if (key.kind != PLACE_STATIC || key.variable_size || grain == GRAIN_REGION)
		return place;
	binary = enricher__binary(enricher, key.object);
	variable = binary ? symtab__variable(binary, offset, &around) : NULL;
	if (!variable || !range__has(around, offset | ~grain__mask(grain)))
		return place;
	key.variable_start = variable->start;
	key.variable_size = variable->size;
	return profile__add_place(enricher->profile, &key);
}

static u32 place_of_row(struct enricher *enricher, const struct data_row *row)
{
	return place_for(enricher, row->key.place, row->key.offset, row->key.grain);
}

static bool has_row_to_move(struct enricher *enricher, const struct event *event)
{
	table_for_each(struct data_row, row, &event->data_rows) {
		if (place_of_row(enricher, row) != row->key.place)
			return true;
	}
	return false;
}

static void attribute(struct enricher *enricher, struct event *event)
{
	struct table old = event->data_rows;

	vec_for_each(access, &event->reservoir.accesses)
		access->place = place_for(enricher, access->place, access->offset, GRAIN_BYTE);
	if (!has_row_to_move(enricher, event))
		return;
	event->data_rows = TABLE_OF(struct data_row);
	table_for_each(struct data_row, row, &old) {
		row->key.place = place_of_row(enricher, row);
		event__merge_data(event, row);
	}
	table__free(&old);
}

void variables__attribute(struct enricher *enricher)
{
	vec_for_each(event, &enricher->profile->events)
		attribute(enricher, *event);
}
