/* Finds the code row of a recorded sample, mostly without any look-up but in small caches. */
#pragma once

#include "profile/event.h"
#include "resolve/replay.h"

/* How finely rows tell code apart. A coarse row's location is some address that stands for it. */
enum code_grain {
	CODE_BY_OBJECT,
	CODE_BY_FUNCTION,
	CODE_BY_INSTRUCTION,
};

struct sites {
	struct replay *replay;
	struct recent_mapping *mappings;
	struct recent_kind *kinds;
	struct row_set *sets;
	u32 kind_count;
};

void sites__init(struct sites *sites, struct replay *replay);
void sites__free(struct sites *sites);

/* A look-up that has begun. Later records do not change its answer. */
struct site_query {
	struct code_row_key key; /* the caller's, whole but for its location */
	struct event *event;	 /* likewise */
	struct recent_row *set;
	struct binary *file;
	u64 offset;
	u32 object;
	u32 kind;
	enum code_grain grain;
	u32 row; /* NO_ID until it is known */
};

/* Begin several and then finish them, and their cache misses overlap. */
void sites__begin(struct sites *sites, struct site_query *query, struct space *space,
		  const struct recorded_sample *sample, enum code_grain grain);
/* Sets `row`, to a row that may be new and empty. */
void sites__finish(struct sites *sites, struct site_query *query);
