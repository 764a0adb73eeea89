/*
 * The CPU time that making rules may take. Code that is rewritten all the time, or tables that are
 * slow to read, could else make each sample take longer than the next is in coming.
 */
#pragma once

#include "base/units.h"

/* All may be spent at once. It comes back at half the pace at which the samples' time goes on. */
#define MAX_RULE_TIME (5 * NS_PER_SECOND)
/* An older sample brings none back: on a busy machine, half a CPU may be more than we get. */
#define MAX_SAMPLE_WAIT (5 * NS_PER_SECOND)

/* All zeros is a new one. */
struct rule_time {
	u64 spent;
	u64 latest_sample;
};

static inline void rule_time__earn(struct rule_time *time, u64 sample_time, u64 now)
{
	if (sample_time <= time->latest_sample)
		return;
	if (now < sample_time + MAX_SAMPLE_WAIT)
		time->spent -= MIN(time->spent, (sample_time - time->latest_sample) / 2);
	time->latest_sample = sample_time;
}

static inline bool rule_time__is_left(const struct rule_time *time)
{
	return time->spent < MAX_RULE_TIME;
}
