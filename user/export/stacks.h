/* What the formats that are made of call stacks share. */
#pragma once

#include "hist/hist.h"
#include "profile/stacks.h"

/* Appends the keys in -s, then those in -F, unless `keys` has them. */
void stacks__add_keys(vec_column *keys, const struct view *view);
/* Whether a row has this key at all: other samples have only those of their thread. */
bool stacks__has_key(const struct row *row, const struct column *key);
/* A key's value for one row of a grouper. */
void stacks__format_key(const struct row *row, const struct column *key, struct cell *cell);
/* A row's stack, or none after -g none. */
u32 stacks__shown(const struct view *view, const struct row *row);
/* Whether it was recorded with -g. It can take a pass over the rows. */
bool stacks__are_unwound(const struct profile *profile);
/* The frame of code with no name: in stacks that memtrace unwound, generated code is [JIT]. */
const char *stacks__unnamed(const struct profile *profile, u32 location, bool are_unwound);
/* The name of a location's function, as the `symbol` key has it, in `cell`; or else the above. */
const char *stacks__function(const struct profile *profile, u32 location, bool are_unwound,
			     struct cell *cell);
