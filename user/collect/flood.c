#include "collect/flood.h"

#include "profile/event.h"

/* Up to so many faults, a store keeps every address; a report that shows none needs fewer. */
#define FAULTS_OF_STORE 60000
#define FAULTS_OF_REPORT 8000
/* Past that, an instruction with more addresses has one row for each variable or mapping. */
#define ROWS_OF_INSTRUCTION 64
#define ROWS_IN_ALL 16384
#define ACCESSES 16384

struct flood flood__of(const struct capture_options *options)
{
	u64 first = options->wants_addresses ? FAULTS_OF_STORE : FAULTS_OF_REPORT;

	if (options->shows_addresses || options->table_size || options->continuous)
		return (struct flood){};
	return (struct flood){ .first_thinning = first };
}

/* A debug file may yet name the variables there, which takes their addresses. */
static bool awaits_names(const struct place *place)
{
	return place->key.kind == PLACE_STATIC && !place->key.variable_size;
}

static bool coarsen_wide_rows(const struct profile *profile, struct event *event)
{
	AUTO_FREE u32 *counts = alloc__zeroed(event->code_rows.len, sizeof(*counts));
	bool has_changed = false;

	table_for_each(struct data_row, row, &event->data_rows) {
		if (row->key.grain == GRAIN_REGION ||
		    awaits_names(profile__place(profile, row->key.place)) ||
		    ++counts[row->key.code_row] <= ROWS_OF_INSTRUCTION)
			continue;
		event__code_row(event, row->key.code_row)->grain = GRAIN_REGION;
		has_changed = true;
	}
	return has_changed;
}

void flood__check(struct flood *flood, const struct profile *profile, struct event *event)
{
	struct reservoir *reservoir = &event->reservoir;

	if (!flood->first_thinning || flood->faults < flood->first_thinning)
		return;
	/* In large steps, which cost far less than one for each new access. */
	while (reservoir->accesses.len > ACCESSES)
		reservoir__lower_limit(reservoir, reservoir->limit / 3 * 2);
	if (flood->faults < flood->next_thinning)
		return;
	flood->next_thinning = 2 * flood->faults;
	if (coarsen_wide_rows(profile, event))
		event__regroup_data(event);
	if (flood->faults < FAULTS_OF_STORE)
		return;
	event->data_row_limit =
		MIN(event->data_row_limit, MAX(ROWS_IN_ALL, 2 * event->code_rows.len));
}
