/* Adds up recordings that share their side tables, as the windows of a store do. */
#pragma once

#include "profile/profile.h"

/* Adds all but the notes. */
void profile__merge_info(struct profile *into, const struct capture_info *from, bool is_first);

struct event_sum {
	struct event *event;
	u32 source; /* the last that was added */
};
typedef VEC(struct event_sum) event_sums;

/*
 * Adds an event's settings and ledger, but not its rows or PMUs, to the event that it joins, which
 * may be new. Two events of one source never join.
 */
struct event *event_sums__add(event_sums *sums, struct profile *into, const struct event *from,
			      u32 source, u64 duration);
/* Both add a row whose key has the profile's numbers, and coarsen nothing. */
u32 event__merge_code(struct event *into, const struct code_row *row);
void event__merge_data(struct event *into, const struct data_row *row);
/* Adds a code row like that, and its histogram, which `from` has. */
u32 event__merge_code_from(struct event *into, const struct event *from,
			   const struct code_row *row);
