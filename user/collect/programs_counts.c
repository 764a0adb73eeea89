/* The counters that the programs keep on each CPU. */
#include "collect/programs.h"

u64 programs__count(const struct programs *programs, u32 event, enum counter counter)
{
	u64 sum = 0;

	for (u32 cpu = 0; cpu < programs->possible_cpus; cpu++)
		sum += __atomic_load_n(&programs->counters[cpu].counts[event][counter],
				       __ATOMIC_RELAXED);
	return sum;
}

u64 programs__count_skipped(const struct programs *programs, enum beat_id beat)
{
	u64 sum = 0;

	for (u32 cpu = 0; cpu < programs->possible_cpus; cpu++)
		sum += __atomic_load_n(&programs->counters[cpu].beats[beat].skipped,
				       __ATOMIC_RELAXED);
	return sum;
}

u64 programs__count_allocs(const struct programs *programs, enum alloc_counter counter)
{
	u64 sum = 0;

	for (u32 cpu = 0; cpu < programs->possible_cpus; cpu++)
		sum += __atomic_load_n(&programs->alloc_counters[cpu].counts[counter],
				       __ATOMIC_RELAXED);
	return sum;
}

struct branch_counts programs__count_branches(const struct programs *programs)
{
	struct branch_counts sum = {};

	for (u32 cpu = 0; cpu < programs->possible_cpus; cpu++) {
		const volatile struct branch_counts *counts = &programs->counters[cpu].branches;

		sum.kept += counts->kept;
		sum.untimed += counts->untimed;
		sum.lost += counts->lost;
	}
	return sum;
}

struct program_costs programs__count_costs(const struct programs *programs)
{
	struct program_costs sum = {};

	for (u32 cpu = 0; cpu < programs->possible_cpus; cpu++) {
		const volatile struct program_costs *costs = &programs->counters[cpu].costs;

		sum.idle_interrupts += costs->idle_interrupts;
		sum.interrupts += costs->interrupts;
		sum.faults += costs->faults;
		sum.time += costs->time;
		sum.forks += costs->forks;
		sum.fork_time += costs->fork_time;
	}
	return sum;
}

void programs__clear_counters(struct programs *programs)
{
	memset(programs->counters, 0, programs->possible_cpus * sizeof(*programs->counters));
}
