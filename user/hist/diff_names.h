/* What two runs call the same thing. */
#pragma once

#include "hist/diff_rename.h"
#include "hist/view.h"

/* Formats a key under the name that a rebuild keeps, with the program's new name. */
void stable__format(const struct rename *rename, const struct column *key,
		    const struct entry *entry, struct cell *cell);
/* Whether a key's cell is an address or number that the next run or build gives to another. */
bool stable__is_raw(const struct column *key, const struct entry *entry, const struct cell *cell);
/* Gives `into` the filters of `view`, with every spelling that `profile` has for their names. */
void stable__copy_filters(struct view *into, const struct view *view, const struct rename *rename,
			  const struct profile *profile);
