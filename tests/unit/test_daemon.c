/* The daemon's budget, against a made-up host; its windows' ends; and its doubts of the clock. */
#include "unit.h"

#include "daemon/watch.h"

#define MINUTE (60 * NS_PER_SECOND)
#define LIMIT 0.004

/* Rates of CPU time. */
struct host {
	double sampling; /* at pace 1 */
	double naming;	 /* likewise, but it is the daemon's */
	double fixed;
};

/* Returns the mean rate that so many windows cost. */
static double run(struct budget *budget, struct host host, int windows)
{
	double sum = 0;
	u64 seed = 1;

	for (int i = 0; i < windows; i++) {
		double noise = 0.7 + 0.006 * (double)random_below(&seed, 101);
		double rest = (host.fixed + host.naming * budget->pace) * noise;
		double paced = host.sampling * budget->pace, length = (double)budget->interval;
		struct spending spending = { budget->interval, (u64)(paced * length),
					     (u64)(rest * length) };

		sum += paced + rest;
		budget->pace = budget__next_pace(budget, &spending);
		assert_true(budget->pace > 0 && budget->pace <= 1);
	}
	return sum / windows;
}

static struct budget started(u64 interval, double estimate)
{
	struct budget budget = { .limit = LIMIT, .interval = interval };

	budget.pace = budget__first_pace(&budget, estimate);
	return budget;
}

TEST(the_budget_is_kept_and_used)
{
	static const struct host hosts[] = {
		{ 0.04, 0, 0 },	    { 0.04, 0.01, 0.001 }, { 0.004, 0.1, 0.0005 },
		{ 0.04, 0, 0.003 }, { 3, 0.5, 0.001 },
	};
	static const u64 intervals[] = { NS_PER_SECOND, MINUTE };

	array_for_each(host, hosts) {
		array_for_each(interval, intervals) {
			struct budget budget = started(*interval, 0.04);
			double spent;

			run(&budget, *host, 100);
			spent = run(&budget, *host, 200);
			assert_in_range(100 * spent / LIMIT, 75, 99);
			assert_false(budget__is_hopeless(&budget));
		}
	}
}

TEST(a_cheap_host_gets_the_full_rate)
{
	struct budget budget = started(MINUTE, 0.04);

	run(&budget, (struct host){ 0.001, 0, 0.0001 }, 10);
	assert_true(budget.pace == 1);
}

TEST(a_burst_is_paid_off)
{
	const struct host usual = { 0.04, 0, 0.0005 };
	struct budget budget = started(MINUTE, 0.04);
	double burst;

	run(&budget, usual, 30);
	burst = run(&budget, (struct host){ 0.04, 0, 0.03 }, 1);
	assert_true(budget__allowance(&budget, MINUTE) < 0.01 * LIMIT * MINUTE);
	assert_true((burst + 29 * run(&budget, usual, 29)) / 30 < LIMIT);
	assert_true(budget__allowance(&budget, MINUTE) > 0.1 * LIMIT * MINUTE);
}

TEST(paying_for_the_start_leaves_some_samples)
{
	struct budget budget = started(NS_PER_SECOND, 0.04);

	budget.debt = 0.1 * NS_PER_SECOND;
	for (int i = 0; i < 100; i++) {
		run(&budget, (struct host){ 0.04, 0, 0.001 }, 1);
		assert_true(0.04 * budget.pace > 0.2 * LIMIT);
	}
	assert_true(budget.debt < 0.01 * NS_PER_SECOND);
}

TEST(a_hopeless_budget_still_samples_and_recovers)
{
	struct budget budget = started(MINUTE, 0.04);

	run(&budget, (struct host){ 0.04, 0, 2 * LIMIT }, 1000);
	assert_true(budget__is_hopeless(&budget));
	assert_in_range(1000 * 0.04 * budget.pace / LIMIT, 18, 22);
	run(&budget, (struct host){ 0.04, 0, 0 }, 50);
	assert_in_range(100 * 0.04 * budget.pace / LIMIT, 80, 95);
}

TEST(only_a_costly_window_ends_early)
{
	struct budget budget = started(MINUTE, 0.04);

	assert_false(budget__is_overrun(&budget, MINUTE, LIMIT * MINUTE));
	assert_false(budget__is_overrun(&budget, NS_PER_SECOND, 5 * LIMIT * NS_PER_SECOND));
	assert_true(budget__is_overrun(&budget, 3 * NS_PER_SECOND, 15 * LIMIT * NS_PER_SECOND));
}

TEST(windows_end_on_the_minute)
{
	assert_int_equal(window__length(7 * MINUTE, MINUTE), MINUTE);
	assert_int_equal(window__length(7 * MINUTE + 5, MINUTE), MINUTE - 5);
	assert_int_equal(window__length(7 * MINUTE - 5, MINUTE), MINUTE + 5);
	assert_int_equal(window__length(7 * MINUTE + MINUTE / 2, MINUTE), MINUTE / 2);
}

static void say_nothing(const char *sentence UNUSED)
{
}

static void pass(struct watch *watch, u64 time, s64 step)
{
	watch__pacing(watch, &(struct pacing){ .budget = { .limit = LIMIT, .interval = MINUTE } },
		      (struct moment){ watch->last.clock + time, watch->last.date + time + step });
}

static void complain_of_rate(const char *sentence)
{
	function_called();
	assert_non_null(strstr(sentence, "budget of 0.2% allows only 2.3 samples a second"));
}

static void run_at(struct watch *watch, double pace, double hertz, int windows)
{
	struct pacing pacing = { .health.frequency = hertz,
				 .budget = { LIMIT, MINUTE, .pace = pace } };

	while (windows--)
		watch__pacing(
			watch, &pacing,
			(struct moment){ watch->last.clock + MINUTE, watch->last.date + MINUTE });
}

TEST(a_rate_that_the_budget_keeps_near_nothing_is_logged_once)
{
	struct status status = { .budget = 0.002 };
	struct watch watch = { &(struct log){ complain_of_rate }, .status = &status };

	run_at(&watch, 1, 2.3, 5);  /* as --freq asked */
	run_at(&watch, 0.01, 0, 5); /* only faults */
	run_at(&watch, 0.01, 2.3, 2);
	run_at(&watch, 0.1, 23, 1);
	run_at(&watch, 0.01, 2.3, 2);
	expect_function_call(complain_of_rate);
	run_at(&watch, 0.01, 2.3, 60);
}

static void tell_of_pause(const char *sentence)
{
	function_called();
	assert_non_null(strstr(sentence, "records of mappings"));
}

TEST(a_pause_of_the_records_is_logged)
{
	struct status status = {};
	struct watch watch = { &(struct log){ tell_of_pause }, .status = &status };
	struct pacing pacing = { .health.record_pauses = 1,
				 .budget = { .limit = LIMIT, .interval = MINUTE } };

	expect_function_call(tell_of_pause);
	for (u64 time = MINUTE; time < 60 * MINUTE; time += MINUTE)
		watch__pacing(&watch, &pacing, (struct moment){ time, time });
}

TEST(a_long_gap_before_the_start_counts_only_after_an_hour)
{
	const u64 day = 1440 * MINUTE;
	struct status status = {};
	struct watch watch = { &(struct log){ say_nothing }, &status,
			       .last = { MINUTE, 999 * day } };

	watch__doubt_gaps(&watch, day);
	assert_int_equal(watch__retention(&watch, 90 * day), 90 * day);
	watch__doubt_gaps(&watch, 400 * day);
	pass(&watch, CLOCK_PROBATION - MINUTE, 0);
	assert_int_equal(watch__retention(&watch, 90 * day), 490 * day);
	pass(&watch, MINUTE, 0);
	assert_int_equal(watch__retention(&watch, 90 * day), 90 * day);
}

TEST(a_step_forward_is_believed_only_once_it_lasts)
{
	const u64 date = 30000000 * MINUTE;
	const s64 year = 525600 * MINUTE;
	struct status status = {};
	struct watch watch = { &(struct log){ say_nothing }, &status, .last = { MINUTE, date } };

	pass(&watch, MINUTE, 1000);
	assert_int_equal(status.clock_steps, 0);
	pass(&watch, MINUTE, year - 1000);
	assert_int_equal(watch__trusted_date(&watch), date + 2 * MINUTE + 1000);
	pass(&watch, MINUTE, -year);
	assert_int_equal(watch__trusted_date(&watch), date + 3 * MINUTE);
	pass(&watch, MINUTE, year);
	pass(&watch, CLOCK_PROBATION, 0);
	assert_int_equal(watch__trusted_date(&watch), date + 4 * MINUTE + CLOCK_PROBATION + year);
	assert_int_equal(status.clock_steps, 3);
}
