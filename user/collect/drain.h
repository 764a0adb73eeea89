/* Moves samples into the profile: those aggregated in the tables, and those handed up singly. */
#pragma once

#include "collect/extents.h"
#include "collect/flood.h"
#include "collect/recipes.h"
#include "collect/stack_drain.h"
#include "collect/tracker.h"
#include "symbols/kallsyms.h"

struct drain {
	struct programs *programs;
	struct resolver *resolver;
	struct kallsyms *kallsyms;
	struct tracker *tracker; /* NULL without --allocs */
	struct recipes recipes;
	struct stack_drain stacks;
	struct extents extents;
	struct flood flood;
	u64 random;
	bool has_hints; /* control.grain_hints has any */
};

/* Event N of the programs is event N of the resolver's profile. */
void drain__init(struct drain *drain, struct programs *programs, struct resolver *resolver,
		 struct kallsyms *kallsyms);
void drain__free(struct drain *drain);

u64 drain__record_time(const void *record, size_t size);
/* For both, the side-band records up to the time of the samples must have been applied. */
void drain__ring_record(struct drain *drain, const void *record, size_t size);
/* Empties the tables of a side that programs__flip() has returned. */
void drain__side(struct drain *drain, u32 side);

/* Tells the programs how much the events can still use. A drain does that too. */
void drain__publish_limits(struct drain *drain);

/* Whether the tables in use fill fast enough to be drained early. */
bool drain__is_due(const struct drain *drain);
