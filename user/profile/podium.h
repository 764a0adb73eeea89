/* Adds up measures by key, and picks the keys that have the most. */
#pragma once

#include "base/table.h"

struct podium {
	struct table entries;
};

struct podium podium__new(size_t key_size);
void podium__free(struct podium *podium);

/* Only a key that entered at least once can be picked. Other calls just add to its measure. */
void podium__add(struct podium *podium, const void *key, u64 measure, bool enters);
/* Picks up to `count`, and returns how many. Of equal ones, the earliest win. */
u32 podium__pick(struct podium *podium, u32 count);
bool podium__has(const struct podium *podium, const void *key);
