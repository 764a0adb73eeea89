/* wide_tables CPUS: makes the maps that a host with so many CPUs would, and prints their size. */
#include "collect/sizes.h"

#define DEFAULT_HERTZ 997
#define MOST_SAMPLES_A_SECOND 64000

static const struct run {
	const char *name;
	enum source_id sources[2];
	struct capture_options options;
} runs[] = {
	{ "-a -e stall", { SOURCE_STALL, NO_SOURCE }, {} },
	{ "-a -e mem", { SOURCE_LOADS, SOURCE_STORES }, {} },
	{ "-a -e faults", { SOURCE_FAULTS, NO_SOURCE }, {} },
	{ "-a -e stall -g", { SOURCE_STALL, NO_SOURCE }, { .stacks = true } },
	{ "daemon", { SOURCE_STALL, NO_SOURCE }, { .continuous = true, .by_tid = true } },
};

/* No event is opened, so nothing is sampled. */
static bool show(const struct run *run, u32 cpus, struct error *error)
{
	struct target target = { .kind = TARGET_CPUS, .width = cpus };
	CLEANUP(plan__free)
	struct plan plan = { .samples_per_second =
				     MIN(DEFAULT_HERTZ * cpus, MOST_SAMPLES_A_SECOND) };
	CLEANUP(programs__unload) struct programs programs = {};
	struct program_config config;
	u64 more_counters;

	array_for_each(source, run->sources) {
		if (*source != NO_SOURCE)
			vec_push(&plan.chosen, (struct chosen_source){ .id = *source });
	}
	config = sizes__choose(&plan, &target, &run->options, cpus);
	if (!programs__load(&programs, &config, error))
		return false;
	more_counters = (cpus - MIN(cpus, programs.possible_cpus)) * sizeof(struct cpu_counters);
	programs.possible_cpus = cpus;
	printf("  %-16s%7.1f MB in %u shard(s)\n", run->name,
	       (double)(programs__map_bytes(&programs) + more_counters) / 1e6,
	       config.settings.shard_count);
	return true;
}

int main(int argc, char **argv)
{
	u32 cpus = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
	struct error error = { .message = "give a number of CPUs" };
	bool works = cpus;

	array_for_each(run, runs)
		works = works && show(run, cpus, &error);
	if (!works)
		fprintf(stderr, "wide_tables: %s\n", error.message);
	return !works;
}
