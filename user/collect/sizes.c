#include "collect/sizes.h"

#include "host/privileges.h"

#define MAX_CODE_CAPACITY 16384
#define ALLOCS_RING_BYTES (16 << 20)
/* It holds the faults that come until the first rules are there. */
#define FAULT_STACKS_RING_BYTES (32 << 20)
#define MAX_FLOODING_PERIOD 4
#define STACKS_RING_BYTES (8 << 20)
#define BLOCKS_PER_CODE_ENTRY 2
/* What a continuous run's tables are sized for. At a faster pace they are drained more often. */
#define CONTINUOUS_HERTZ 64ULL
#define CPUS_PER_SHARD 32
#define MIN_SHARD_CAPACITY 2048

/* With these variables, a small machine runs the code that a large one does. 0 if unset. */
static u64 number_in(const char *variable)
{
	return strtoull(getenv(variable) ?: "", NULL, 10);
}

static void shrink_for_low_rates(const struct target *target, struct program_config *config)
{
	struct settings *settings = &config->settings;
	u64 rate = target->width * CONTINUOUS_HERTZ;

	config->ring_bytes = power_of_two_within(rate * 512, 256 << 10, 4 << 20);
	settings->code_capacity = power_of_two_within(
		4 * rate, settings->fault_event == NO_EVENT ? 2048 : 4096, MAX_CODE_CAPACITY);
	settings->data_capacity = settings->access_capacity =
		power_of_two_within(8 * rate, 4096, MAX_CODE_CAPACITY);
}

/* An instruction takes an entry for each of its stacks, and a sample in the ring is far larger. */
static void grow_for_stacks(const struct capture_options *options, struct program_config *config)
{
	struct settings *settings = &config->settings;
	bool may_flood = settings->fault_event != NO_EVENT && !options->frequency &&
			 options->period <= MAX_FLOODING_PERIOD;

	settings->rule_slots = options->continuous ? 16384 : 65536;
	settings->kernel_depth = MIN(privileges__sysctl("perf_event_max_stack", MAX_KERNEL_FRAMES),
				     MAX_KERNEL_FRAMES);
	if (options->continuous) {
		config->ring_bytes *= 4;
		return;
	}
	settings->code_capacity = MAX_CODE_CAPACITY;
	settings->data_capacity = MAX(settings->data_capacity, 2 * MAX_CODE_CAPACITY);
	config->ring_bytes = may_flood ? FAULT_STACKS_RING_BYTES : STACKS_RING_BYTES;
}

static u32 count_shards(const struct target *target)
{
	u64 wanted = (target->width + CPUS_PER_SHARD - 1) / CPUS_PER_SHARD;

	return power_of_two_within(number_in("MEMTRACE_SHARDS") ?: wanted, 1, MAX_SHARDS);
}

static u32 count_shared_walkers(u32 possible_cpus)
{
	u64 wanted = number_in("MEMTRACE_WALKERS") ?: possible_cpus;

	return wanted < possible_cpus || wanted > MAX_WALKERS
		       ? power_of_two_within(wanted, 1, MAX_WALKERS)
		       : 0;
}

static void divide(u32 *capacity, u32 shards)
{
	*capacity = MAX(*capacity / shards, MIN(*capacity, MIN_SHARD_CAPACITY));
}

/* Each CPU has an equal part of a rate, but one alone can bring a whole burst of faults. */
static void divide_among_shards(const struct capture_options *options, struct settings *settings)
{
	if (settings->fault_event == NO_EVENT || options->continuous) {
		divide(&settings->code_capacity, settings->shard_count);
		divide(&settings->data_capacity, settings->shard_count);
		divide(&settings->access_capacity, settings->shard_count);
	}
	divide(&settings->block_capacity, settings->shard_count);
}

struct program_config sizes__choose(const struct plan *plan, const struct target *target,
				    const struct capture_options *options, u32 possible_cpus)
{
	u64 rate = plan->samples_per_second;
	bool many_processes = !target__is_listed(target);
	u32 v1_hierarchy =
		target->cgroup.hierarchy ?: hierarchies__telling_v1(&target->hierarchies);
	struct program_config config = {
		.ring_bytes = power_of_two_within(rate * 64, 1 << 20, 4 << 20),
		.settings = {
			.code_capacity = power_of_two_within(rate / 4, 4096, MAX_CODE_CAPACITY),
			.data_capacity = options->wants_addresses ? 32768 : 8192,
			.access_capacity = 8192,
			.block_capacity = plan->block_capacity,
			.recipe_slots = RECIPE_WAYS,
			.min_load_latency = plan->ldlat ? plan->ldlat + 1 : 0,
			.event_count = plan->chosen.len,
			.shard_count = count_shards(target),
			.shared_walkers = options->stacks ? count_shared_walkers(possible_cpus) : 0,
			.stall_event = plan__event(plan, SOURCE_STALL),
			.fault_event = plan__event(plan, SOURCE_FAULTS),
			.load_event = plan__event(plan, SOURCE_LOADS),
			.store_event = plan__event(plan, SOURCE_STORES),
			.continuous = options->continuous,
			.follows_command = (plan->cpus_only || plan->continuous) &&
					   options->target == TARGET_COMMAND,
			.tells_cgroups = !target->v2_mount,
			.v1_hierarchy = target->v2_mount ? 0 : v1_hierarchy,
			.watches_cgroup = target->kind == TARGET_CGROUP,
			.cgroup_is_v1 = target->cgroup.hierarchy != HIERARCHY_V2,
			.probes_allocator = options->allocs,
			.key_by_tid = options->by_tid,
			.key_by_cpu = options->by_cpu,
		},
	};

	/*
	 * Each new process faults at thousands of instructions, all within milliseconds. Thousands
	 * of threads that wake together take as many entries, and keep the drain off the CPU too.
	 */
	if ((many_processes || options->by_tid) && config.settings.fault_event != NO_EVENT)
		config.settings.code_capacity = MAX_CODE_CAPACITY;
	config.settings.lists_pids = config.settings.follows_command || target->pids.len > 1;
	if (options->continuous)
		shrink_for_low_rates(target, &config);
	if (options->stacks)
		grow_for_stacks(options, &config);
	if (options->allocs)
		config.ring_bytes = options->stacks ? 2 * ALLOCS_RING_BYTES : ALLOCS_RING_BYTES;
	config.settings.ring_wakeup_bytes = config.ring_bytes / (options->continuous ? 4 : 16);
	divide_among_shards(options, &config.settings);
	if (options->table_size)
		config.settings.code_capacity = config.settings.data_capacity =
			power_of_two_within(options->table_size, MIN_TABLE_SIZE, MAX_TABLE_SIZE);
	if (options->stacks)
		config.settings.stack_capacity =
			BLOCKS_PER_CODE_ENTRY * config.settings.code_capacity;
	if (config.settings.stall_event != NO_EVENT)
		config.settings.recipe_slots =
			many_processes && !options->continuous ? 16384 : 8192;
	vec_for_each(chosen, &plan->chosen)
		config.has_weights |= sources__at(chosen->id)->kind == EVENT_MEMORY;
	vec_for_each(trigger, &plan->triggers)
		config.used[trigger->program] = true;
	return config;
}
