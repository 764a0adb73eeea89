/* The kernel's tables on hosts with many CPUs. */
#include "collect/sizes.h"
#include "unit.h"

static struct program_config config_for(u32 cpus, enum source_id source,
					struct capture_options options)
{
	struct target target = { .kind = TARGET_CPUS, .width = cpus };
	struct plan plan = { .samples_per_second = MIN(997 * cpus, 64000) };
	struct program_config config;

	vec_push(&plan.chosen, (struct chosen_source){ .id = source });
	config = sizes__choose(&plan, &target, &options, cpus);
	plan__free(&plan);
	return config;
}

TEST(no_table_grows_past_256_cpus)
{
	for (int variant = 0; variant < 8; variant++) {
		enum source_id source = variant & 1 ? SOURCE_FAULTS : SOURCE_STALL;
		struct capture_options options = { .stacks = variant & 2,
						   .continuous = variant & 4 };
		struct program_config wide = config_for(256, source, options);
		struct program_config widest = config_for(8192, source, options);

		assert_memory_equal(&wide.settings, &widest.settings, sizeof(wide.settings));
		assert_int_equal(wide.ring_bytes, widest.ring_bytes);
		assert_int_equal(wide.settings.shared_walkers, options.stacks ? MAX_WALKERS : 0);
	}
}

TEST(at_most_32_cpus_share_a_table)
{
	for (u32 cpus = 1; cpus <= 256; cpus++) {
		struct settings settings =
			config_for(cpus, SOURCE_STALL, (struct capture_options){ .stacks = true })
				.settings;

		assert_true(settings.shard_count * 32U >= cpus);
		assert_true(settings.shard_count == 1 || settings.shard_count * 16U < cpus);
		assert_int_equal(settings.shared_walkers != 0, cpus > MAX_WALKERS);
	}
}

TEST(a_size_that_is_asked_for_is_that_of_each_shard)
{
	struct capture_options options = { .table_size = 32768 };
	struct settings settings = config_for(256, SOURCE_FAULTS, options).settings;

	assert_int_equal(settings.code_capacity, 32768);
	assert_int_equal(settings.data_capacity, 32768);
}
