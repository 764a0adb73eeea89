/* Ends each window on the clock, and sets the next one's pace by the budget. */
#pragma once

#include "daemon/board.h"
#include "daemon/budget.h"
#include "pipeline/live_sampler.h"

/* How things stood when the open window began. */
struct pacing {
	struct run_health health;
	struct budget budget;
	u64 own_time;
	double spent; /* in the window before, as in struct status */
};

struct daemon_pacer;

struct daemon_pacer *daemon_pacer__new(struct board *board);
void daemon_pacer__free(struct daemon_pacer **pacer);
/* For the sampler's schedule. */
const struct pacer *daemon_pacer__hooks(const struct daemon_pacer *pacer);

/* Any thread may call these two. `share` is of all CPUs' time, from 0 to 1. */
void daemon_pacer__set(struct daemon_pacer *pacer, u64 interval, double share);
struct pacing daemon_pacer__pacing(struct daemon_pacer *pacer);

/* The time from the date `now` to the end of the window that begins then. */
u64 window__length(u64 now, u64 interval);
