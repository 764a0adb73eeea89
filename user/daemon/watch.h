/* Counts and logs what befalls a long run: steps of the clock, hotplug, storms and losses. */
#pragma once

#include "daemon/pacer.h"

/* A step forward that lasts this long was no mistake. */
#define CLOCK_PROBATION (3600 * NS_PER_SECOND)

struct moment {
	u64 clock; /* clock__now() */
	u64 date;  /* clock__wall() */
};

struct watch {
	const struct log *log;
	struct status *status;
	struct moment last;
	u64 doubted;	    /* how far the date has stepped forward of late */
	u64 doubted_since;  /* by the clock */
	u64 next_loss_line; /* likewise, and the next */
	u64 next_storm_line, next_pause_line, next_budget_line, next_rate_line;
	u64 starved_windows; /* in a row */
	u64 unlogged_losses;
	u64 grace, grace_end; /* what is added to --retain, and until when by the clock */
	bool in_storm;
};

struct moment moment__now(void);
/* Brings the status up to date with the pacer. */
void watch__pacing(struct watch *watch, const struct pacing *pacing, struct moment now);
/* At the start: the store lacks windows for `gaps` of late, or else the date is that far ahead. */
void watch__doubt_gaps(struct watch *watch, u64 gaps);
/* How long windows are kept for now, if `retain` is what the user asks for. */
u64 watch__retention(const struct watch *watch, u64 retain);
void watch__window(struct watch *watch, const struct profile *window);
/* The date for retention: a clock that is set years ahead by mistake must not empty the store. */
u64 watch__trusted_date(const struct watch *watch);
