/* Keeps the binaries of a continuous run few, and what was read from them small. */
#pragma once

#include "symbols/binaries.h"

/* Frees the binaries that are marked `is_over`, and the builds that have no other copy. */
void binaries__sweep(struct binaries *binaries);
/* Notes the time in those that are `wanted`, and clears that mark. */
void binaries__note_wanted(struct binaries *binaries, u64 now);
/*
 * Marks and frees those that have no samples and are no longer `wanted`. A few stay for a while, in
 * case they are run again. `now` is in nanoseconds.
 */
void binaries__forget_unwanted(struct binaries *binaries, u64 now);
/* Drops the tables that were used longest ago, until the rest fit. They are read again on demand.
 */
void binaries__shed_tables(struct binaries *binaries, size_t max_bytes);
size_t binaries__table_bytes(const struct binaries *binaries);
