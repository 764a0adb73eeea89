/*
 * The CPU time that making rules may take. Code that is rewritten all the time, or tables that are
 * slow to read, could else make each sample take longer than the next is in coming.
 */
#pragma once

#include "base/units.h"

/* All may be spent at once. It comes back at half the pace at which the samples' time goes on. */
#define MAX_RULE_TIME (5 * NS_PER_SECOND)

/* All zeros is a new one. */
struct rule_time {
	u64 spent;
	u64 latest_sample;
};

static inline bool rule_time__is_left(struct rule_time *time, u64 sample_time)
{
	if (sample_time > time->latest_sample) {
		time->spent -= MIN(time->spent, (sample_time - time->latest_sample) / 2);
		time->latest_sample = sample_time;
	}
	return time->spent < MAX_RULE_TIME;
}
