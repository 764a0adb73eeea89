#include "collect/shares.h"

/* A counter that is worked out from several readings can go back a little. */
static void take(struct shares *shares, size_t index, u64 *counter)
{
	if (index == shares->given.len)
		vec_push(&shares->given, 0);
	*counter -= MIN(*counter, shares->given.items[index]);
	shares->given.items[index] += *counter;
}

void shares__take(struct shares *shares, struct profile *window)
{
	size_t index = 0;

	take(shares, index++, &window->info.lost_mapping_records);
	vec_for_each(event, &window->events) {
		array_for_each(lost, (*event)->lost)
			take(shares, index++, lost);
		take(shares, index++, &(*event)->expected);
		take(shares, index++, &(*event)->hardware.throttles);
	}
}

void shares__free(struct shares *shares)
{
	vec_free(&shares->given);
}
