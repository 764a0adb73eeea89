#include "analysis/rows.h"

/* Functions are known by their number + 1. */
#define UNWANTED NO_ID

struct wanted {
	struct function_identity key;
	u32 number;
};

struct gatherer {
	struct gathering *gathering;
	const struct profile *profile;
	struct table wanted;
	u32 *by_location; /* 0 until it is looked up */
};

static u32 look_up(const struct gatherer *work, const struct location *location)
{
	struct function function;
	const struct wanted *found;
	struct function_identity key;

	/* The browser asks for one, and must not wait for a million look-ups. */
	if (work->wanted.len == 1)
		return function__holds(&work->gathering->functions.items->function, work->profile,
				       location)
			       ? 1
			       : UNWANTED;
	function = function__of(work->profile, location);
	key = function__identity(&function, work->profile);
	found = table__find(&work->wanted, &key);
	return found ? found->number : UNWANTED;
}

static u32 function_at(const struct gatherer *work, u32 location)
{
	if (!work->by_location[location])
		work->by_location[location] =
			look_up(work, profile__location(work->profile, location));
	return work->by_location[location];
}

static struct event_rows *rows_of(const struct gatherer *work, u32 number, size_t event)
{
	struct function_rows *function = &work->gathering->functions.items[number - 1];

	if (!function->events)
		function->events =
			alloc__zeroed(work->gathering->event_count, sizeof(*function->events));
	return &function->events[event];
}

static void add(vec_u32 *rows, u32 id)
{
	vec_push(rows, id);
}

static void gather_event(const struct gatherer *work, size_t index)
{
	const struct event *event = work->profile->events.items[index];
	AUTO_FREE u32 *by_row = alloc__zeroed(event->code_rows.len, sizeof(*by_row));
	struct totals whole = event__whole(event);

	for (u32 id = 0; id < event->code_rows.len; id++) {
		by_row[id] = function_at(work, event__code_row(event, id)->key.location);
		if (by_row[id] != UNWANTED)
			add(&rows_of(work, by_row[id], index)->code, id);
	}
	for (u32 id = 0; id < event->data_rows.len; id++) {
		const struct data_row *row = table__at(&event->data_rows, id);
		u32 number = by_row[row->key.code_row];

		if (number != UNWANTED)
			add(&rows_of(work, number, index)->data, id);
	}
	for (u32 id = 0; id < event->block_rows.len; id++) {
		const struct block_row *row = table__at(&event->block_rows, id);
		u32 number = function_at(work, row->key.end);

		if (number != UNWANTED)
			add(&rows_of(work, number, index)->blocks, id);
	}
	vec_for_each(function, &work->gathering->functions) {
		if (function->events)
			function->events[index].whole = whole;
	}
}

void gathering__fill(struct gathering *gathering, const struct profile *profile)
{
	AUTO_FREE u32 *by_location = alloc__zeroed(profile->locations.len, sizeof(*by_location));
	struct gatherer work = { gathering, profile, TABLE_OF(struct wanted), by_location };

	gathering->event_count = profile->events.len;
	vec_for_each(rows, &gathering->functions) {
		struct function_identity key = function__identity(&rows->function, profile);
		struct wanted *wanted = table__intern(&work.wanted, &key);

		wanted->number = rows - gathering->functions.items + 1;
	}
	for (size_t i = 0; i < profile->events.len; i++)
		gather_event(&work, i);
	table__free(&work.wanted);
}

void gathering__free(struct gathering *gathering)
{
	vec_for_each(function, &gathering->functions) {
		for (size_t i = 0; function->events && i < gathering->event_count; i++) {
			vec_free(&function->events[i].code);
			vec_free(&function->events[i].data);
			vec_free(&function->events[i].blocks);
		}
		free(function->events);
	}
	vec_free(&gathering->functions);
}
