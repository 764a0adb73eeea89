/* Which entry of a grouping a row belongs to. grouping.h has the order that follows from that. */
#pragma once

#include "hist/grouping.h"

/* In `code_key_of`, a row that is wanted, but whose key has not been needed yet. */
#define NOT_YET (NO_ID - 1)

static inline bool grouping__is_by_data(const struct grouping *grouping)
{
	return grouping->hist->layout.flags & COLUMN_DATA;
}

void grouping__init_keys(struct grouping *grouping);
void grouping__free_keys(struct grouping *grouping);
/* The number of a row's entry, which is the next if it is new. It fills in a key that is NOT_YET.
 */
u32 grouping__intern(struct grouping *grouping, const struct row *row, u32 *code_key);
/* Like grouping__find(), for a data row whose code key is known. */
u32 grouping__find_under(struct grouping *grouping, const struct row *row, u32 code_key);
