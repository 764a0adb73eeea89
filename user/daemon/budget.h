/* Chooses the pace at which all that the daemon costs stays within its budget. */
#pragma once

#include "base/base.h"

/* Nanoseconds of CPU time in one window, over all CPUs. */
struct spending {
	u64 duration;
	u64 paced; /* interrupts and BPF, which follow the pace */
	u64 rest;  /* the daemon and the kernel's records, which follow it a little at most */
};

/* Rates are CPU time over time: 0.004 is 0.2% of two CPUs. */
struct budget {
	double limit;
	u64 interval;
	double pace;
	double debt; /* CPU time that was spent past the aim; if negative, a reserve */
	/* Sums over the last few windows, in which older ones count for less. */
	double recent_time, recent_rest;
};

/* The pace to start at, given the rate that pace 1 may cost. */
double budget__first_pace(const struct budget *budget, double full_cost);
/* Takes in a window that ran at `budget->pace`, and returns the pace for the next. */
double budget__next_pace(struct budget *budget, const struct spending *spending);
/* Whether the open window's pace costs so much that it should end early. */
bool budget__is_overrun(const struct budget *budget, u64 duration, u64 paced);
/* Whether no pace would keep the budget. */
bool budget__is_hopeless(const struct budget *budget);
/* The CPU time that optional work may take for a window of this length. */
u64 budget__allowance(const struct budget *budget, u64 duration);
