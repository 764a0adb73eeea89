/* What a finished profile is asked only later: any function's code, source lines and files. */
#pragma once

#include "enrich/enrich.h"

/* Its members point at each other, so it must stay where it is. */
struct finder {
	struct enricher enricher;
	vec_u32 binaries; /* by object: 0 until it is looked for, then NO_ID or its number + 1 */
	struct table finished; /* the functions that have all that can be had */
};

/* `binaries` are a live run's, or else empty and with a search for a recording's files. */
void finder__init(struct finder *finder, struct profile *profile, struct binaries *binaries);
void finder__free(struct finder *finder);

/* Gives all locations their source lines, for the columns with COLUMN_SOURCE. It reads DWARF. */
void finder__add_source_lines(struct finder *finder);
