/* The table of sources: what `-e` can name. */
#pragma once

#include "base/error.h"
#include "collect/options.h"
#include "profile/profile.h"

/* The order of a report's events. */
enum source_id {
	SOURCE_STALL,
	SOURCE_LOADS,
	SOURCE_STORES,
	SOURCE_FAULTS,
	/* These stand for whichever of the others work. */
	SOURCE_MEM,
	SOURCE_AUTO,
	SOURCE_COUNT,
};

#define FIRST_SOURCE_GROUP SOURCE_MEM
#define NO_SOURCE SOURCE_COUNT
#define SOURCE_BIT(id) (1U << (id))

struct source {
	const char *name;
	const char *summary;
	enum event_kind kind; /* unless it is a group */
};

const struct source *sources__at(enum source_id id);
/* Adds the sources in a list such as "stall,faults" to a set of them. */
bool sources__parse(const char *list, u32 *sources, struct error *error);
