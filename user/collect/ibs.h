/* AMD IBS: one event that samples every kind of op. */
#pragma once

#include "collect/trigger.h"

#define IBS_PERIOD_STEP 16
#define IBS_PMU "ibs_op"

/* The nearest rate that every kernel takes, and that is no faster. */
struct rate ibs__fit_rate(struct rate rate);
/*
 * Completes `trigger`, which has its CPUs, unless the event is refused or its samples are blank.
 * With `ldlat`, the hardware is asked to drop all but slow loads, where it can.
 */
bool ibs__find(const struct pmu *pmu, struct rate rate, u32 ldlat, struct trigger *trigger,
	       struct error *error);
