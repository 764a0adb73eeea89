#include "unit.h"

#include "collect/ibs.h"
#include "collect/plan.h"

static u64 default_samples_per_second(u32 cpus)
{
	struct capture_options options = { .sources = SOURCE_BIT(SOURCE_STALL) };
	CLEANUP(plan__free) struct plan plan = {};
	CLEANUP(profile__free) struct profile *profile = profile__new();
	struct error error;

	assert_true(
		plan__make(&plan, &options, &(struct target){ .width = cpus }, profile, &error));
	assert_int_equal(plan.chosen.len, 1);
	return plan.samples_per_second;
}

TEST(the_default_rate_is_capped_on_big_hosts)
{
	assert_in_range(default_samples_per_second(1), 990, 1000);
	assert_in_range(default_samples_per_second(64), 64 * 990, 64000);
	for (u32 cpus = 65; cpus <= 8192; cpus *= 2)
		assert_in_range(default_samples_per_second(cpus), 56000, 64000);
}

TEST(an_ibs_period_is_a_multiple_of_16_from_144_on)
{
	static const u64 fitted[][2] = {
		{ 1, 144 }, { 144, 144 }, { 145, 160 }, { 100003, 100016 }
	};

	array_for_each(pair, fitted)
		assert_int_equal(ibs__fit_rate((struct rate){ .period = (*pair)[0] }).period,
				 (*pair)[1]);
	assert_int_equal(ibs__fit_rate((struct rate){ .frequency = 997 }).period, 0);
}
