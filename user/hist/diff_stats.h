/* Whether two runs differ by more than chance. docs/diff.md states the rules. */
#pragma once

#include "profile/profile.h"

enum side {
	SIDE_OLD,
	SIDE_NEW,
	SIDES
};

/* Some samples of one run. Every member adds up. */
struct amount {
	double samples;
	double measure; /* what overhead is a share of */
	double squares; /* the sum of each sample's measure squared */
	double cost;	/* absolute: what the samples stand for, whatever the rate */
};

/* In the order in which rows are listed. */
enum change {
	CHANGE_WORSE,
	CHANGE_BETTER,
	CHANGE_SHARE, /* its share moved because the rest did */
	CHANGE_NONE,
};

/* What all tests on one pair of events have in common. */
struct trial {
	struct amount whole[SIDES];
	double work[SIDES]; /* what costs are divided by before they are compared */
	bool varied[SIDES]; /* the kernel varied the period */
	/* Of periods that differ by window: their mean square over their squared mean; else 0. */
	double spread[SIDES];
	bool weighted;	    /* the measure is latency, not the period */
	double least_ratio; /* runs of one program differ by less */
	double ignored;	    /* the part of the whole that does not make a change small */
	size_t tests;
};

void amount__add(struct amount *sum, const struct amount *more);
/* The sum of max(weight, 1) squared. `latency` is NULL if the samples have no histogram. */
double amount__latency_squares(const struct totals *totals, const struct latency *latency);

static inline double trial__unit_cost(const struct trial *trial, const struct amount row[SIDES],
				      enum side side)
{
	return row[side].cost / trial->work[side];
}

/* The change in cost for each unit of work, as a percentage of the old whole's. */
double trial__growth(const struct trial *trial, const struct amount row[SIDES]);
enum change trial__judge_share(const struct trial *trial, const struct amount row[SIDES]);
enum change trial__judge_cost(const struct trial *trial, const struct amount row[SIDES]);

/* For programs; NULL for CHANGE_NONE. */
const char *change__name(enum change change);
