#include "unit.h"

#include "collect/sources.h"

static u64 default_samples_per_second(u32 cpus)
{
	struct source_plan plan;
	struct error error;

	assert_true(sources__plan(&(struct capture_options){}, cpus, &plan, &error));
	assert_int_equal(plan.len, 1);
	assert_string_equal(plan.items[0].source->name, "stall");
	return plan.samples_per_second;
}

TEST(the_default_rate_is_capped_on_big_hosts)
{
	assert_in_range(default_samples_per_second(1), 990, 1000);
	assert_in_range(default_samples_per_second(64), 64 * 990, 64000);
	for (u32 cpus = 65; cpus <= 8192; cpus *= 2)
		assert_in_range(default_samples_per_second(cpus), 56000, 64000);
}
