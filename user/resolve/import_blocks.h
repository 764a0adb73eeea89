/* A recording's branch records, as the block rows of a profile. */
#pragma once

#include "resolve/replay.h"

/* Blocks wait here until the end, when it is known which files an annotation can show. */
struct import_blocks {
	struct table waiting;
	bool has_records;
	bool has_cycles;
	bool has_filtered; /* records with cycles, but of only some kinds of branch */
};

void import_blocks__init(struct import_blocks *blocks);
void import_blocks__free(struct import_blocks *blocks);

/* Takes the records of a sample that has some, and that ran in this space and context. */
void import_blocks__add(struct import_blocks *blocks, const struct replay *replay,
			struct space *space, u32 context, const struct recorded_sample *sample);
/* Adds the rows of the files that have samples and were found. It adds no object. */
void import_blocks__finish(const struct import_blocks *blocks, const struct replay *replay);
