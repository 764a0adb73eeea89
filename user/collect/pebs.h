/* Intel PEBS: an event for loads and one for stores, on each kind of core. */
#pragma once

#include "collect/trigger.h"

/* perf's default. The sysfs event says 3, which would sample little but L1 hits. */
#define PEBS_DEFAULT_LDLAT 30
#define PEBS_MIN_LDLAT 3

/* Whether a core's PMU lists loads or stores. */
bool pebs__is_listed(const struct pmu *core);
/*
 * Completes `trigger`, whose program says loads or stores and whose CPUs are the core's, with the
 * most precise event that opens.
 */
bool pebs__find(const struct pmu *core, struct rate rate, u32 ldlat, struct trigger *trigger,
		struct error *error);
/* Gives up the last level of the stores' precision, if that spares the two taking turns. */
void pebs__make_room(struct trigger *loads, struct trigger *stores);
