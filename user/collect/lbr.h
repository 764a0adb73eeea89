/* The CPU's last branch records, which only events of a core's own PMU can carry. */
#pragma once

#include "collect/trigger.h"

/*
 * Has every PEBS trigger carry them. Where there is none, it adds a trigger for each kind of core
 * among `cpus`, which counts cycles and takes nothing but branch records, for the first event.
 */
bool lbr__add(vec_trigger *triggers, const vec_u32 *cpus, u64 frequency, struct error *error);
/* Whether they can be had on every online CPU. The error is the bare cause. */
bool lbr__probe(struct error *error);
