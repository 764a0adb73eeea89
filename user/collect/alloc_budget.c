#include "collect/alloc_budget.h"

#define ALLOWANCE (500 * NS_PER_MS)
#define MAX_FREE_BLOCKS 2000000

u64 alloc_budget__cost(const struct alloc_counters *counters, const u64 *trap_time)
{
	u64 cost = counters->counts[ALLOC_WALK_TIME];

	for (int kind = 0; kind < TRAP_KINDS; kind++)
		cost += counters->counts[kind] * trap_time[kind];
	return cost;
}

static struct alloc_counters since_start(const struct alloc_budget *budget,
					 struct alloc_counters now)
{
	for (int i = 0; i < ALLOC_COUNTERS; i++)
		now.counts[i] -= budget->counters.counts[i];
	return now;
}

bool alloc_budget__allows(struct alloc_budget *budget, const struct alloc_counters *counters,
			  const u64 *trap_time, u64 cpu_time, u64 percent)
{
	struct alloc_counters spent = since_start(budget, *counters);
	u64 gains = spent.counts[ALLOC_GAINS], releases = spent.counts[ALLOC_RELEASES];
	u64 calls = MAX(spent.counts[ALLOC_CALLS], 1), excused;
	double share;

	budget->most_blocks = MAX(budget->most_blocks, gains - MIN(gains, releases));
	excused = MIN(budget->most_blocks, MAX_FREE_BLOCKS);
	excused += MIN(excused, releases);
	share = (double)(calls - MIN(calls, excused)) / (double)calls;
	return percent >= 100 || share * (double)alloc_budget__cost(&spent, trap_time) <=
					 (double)ALLOWANCE + (double)(cpu_time - budget->cpu_time) *
								     (double)percent / 100;
}
