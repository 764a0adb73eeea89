/*
 * A daemon changes its rate between windows, so in their sum a count of samples says little. The
 * reader evens the accesses and the weights out to the mean period, and these undo that.
 */
#pragma once

#include "profile/profile.h"

/* How many samples these would have been, had all windows had one period. */
static inline double event__even_samples(const struct event *event, const struct totals *totals)
{
	return event->mean_period > 0 ? (double)totals->period / event->mean_period
				      : (double)totals->samples;
}

/* About how much of the period of `all` the samples with this verdict have, from 0 to 1. */
static inline double event__case_share(const struct event *event, enum verdict verdict,
				       const struct totals *all)
{
	return event->mean_period > 0
		       ? event->case_periods[verdict] / (double)MAX(all->period, 1)
		       : (double)event->verdicts[verdict] / (double)MAX(all->samples, 1);
}

/* The period of an access of this row in the reservoir. */
static inline double event__access_period(const struct event *event, const struct code_row *row)
{
	return event->mean_period > 0 ? event->mean_period : totals__mean_period(&row->totals);
}

/* The samples of which `totals` has the weight. */
static inline double event__weighing_samples(const struct event *event, const struct totals *totals)
{
	return event->scaled_weights ? event__even_samples(event, totals) : (double)totals->samples;
}

static inline double event__mean_weight(const struct event *event, const struct totals *totals)
{
	double samples = event__weighing_samples(event, totals);

	return samples > 0 ? (double)totals->weight / samples : 0;
}
