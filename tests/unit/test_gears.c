/* The rates of a continuous run, and which records it does without. */
#include <math.h>

#include "base/units.h"
#include "collect/gears.h"
#include "collect/ration.h"
#include "collect/unsampled.h"
#include "unit.h"

#define FULL_PERIOD (NS_PER_SECOND / 997)
#define LATE (100 * NS_PER_SECOND)

static struct plan plan_of(enum source_id source, enum program_id program, struct rate rate)
{
	struct plan plan = {};

	vec_push(&plan.chosen, (struct chosen_source){ source, rate, source });
	vec_push(&plan.triggers, (struct trigger){ .attr = trigger__attr(0, 0, rate),
						   .full_rate = rate,
						   .program = program,
						   .source = source });
	return plan;
}

/* Frees the plan. Down to `lowest`, a pace is never more than asked, and at least `least` of it. */
static void check_paces(struct plan plan, double lowest, double least)
{
	assert_int_equal(gears__find(&plan, 1), 0);
	assert_int_equal(gears__find(&plan, NAN), gears__find(&plan, 0));
	assert_true(gears__pace(&plan, gears__find(&plan, 0)) <= lowest);
	for (int step = 0; pow(0.97, step) >= lowest; step++) {
		double asked = pow(0.97, step);
		u32 gear = gears__find(&plan, asked);
		double pace = gears__pace(&plan, gear);

		assert_true(pace <= asked && pace >= least * asked);
		assert_int_equal(gears__find(&plan, pace), gear);
	}
	plan__free(&plan);
}

TEST(a_pace_is_the_next_lower_that_there_is)
{
	check_paces(plan_of(SOURCE_STALL, PROGRAM_TIMER, (struct rate){ FULL_PERIOD, 0 }), 0.0012,
		    0.75);
	check_paces(plan_of(SOURCE_LOADS, PROGRAM_PEBS_LOAD, (struct rate){ 0, 997 }), 0.0011, 0.5);
	check_paces(plan_of(SOURCE_LOADS, PROGRAM_IBS_OP, (struct rate){ 65536, 0 }), 0.0003, 0.8);
	check_paces(plan_of(SOURCE_FAULTS, PROGRAM_MINOR_FAULT, (struct rate){ 1, 0 }), 0.0003,
		    0.5);
}

TEST(a_slow_timer_soon_meets_every_part_of_a_tick)
{
	static const u64 ticks[] = { NS_PER_MS, 4 * NS_PER_MS, 10 * NS_PER_MS };
	static const u64 full_periods[] = { FULL_PERIOD, NS_PER_MS, 10 * NS_PER_MS };

	array_for_each(full, full_periods) {
		for (u32 gear = 1; gear < 40; gear++) {
			u64 period =
				gears__rate((struct rate){ *full, 0 }, PROGRAM_TIMER, gear).period;

			array_for_each(tick, ticks) {
				u32 quarters = 0;

				for (u64 sample = 0; sample < 32; sample++)
					quarters |= 1U << (sample * period % *tick * 4 / *tick);
				assert_int_equal(quarters, 15);
			}
		}
	}
}

TEST(a_gear_changes_the_sources_and_their_events_alike)
{
	CLEANUP(plan__free)
	struct plan plan = plan_of(SOURCE_LOADS, PROGRAM_IBS_OP, (struct rate){ 65536, 0 });

	gears__apply(&plan, 4);
	assert_int_equal(plan.chosen.items[0].rate.period, 16 * 8209);
	assert_int_equal(plan.triggers.items[0].attr.sample_period, 16 * 8209);
	gears__apply(&plan, 0);
	assert_int_equal(plan.triggers.items[0].attr.sample_period, 65536);
}

/* Goes on for some seconds. Returns for how many of them there were records. */
static u32 seconds_with_records(struct ration *ration, struct record_use *use, u32 seconds,
				u64 forks, u64 cost)
{
	u32 allowed = 0;

	while (seconds--) {
		allowed += !ration->is_withheld;
		use->spent += ration->is_withheld ? 0 : cost;
		use->forks += forks;
		use->time += NS_PER_SECOND;
		ration__allows(ration, use);
	}
	return allowed;
}

TEST(records_are_off_while_they_cost_too_much)
{
	struct ration ration = { .limit = 0.001 };
	struct record_use use = { .price = 2000 };

	assert_int_equal(seconds_with_records(&ration, &use, 100, 5, NS_PER_MS / 2), 100);
	/* A burst is let through, and a storm is not tried again until it is over. */
	assert_int_equal(seconds_with_records(&ration, &use, 1, 100, 8 * NS_PER_MS), 1);
	assert_int_equal(seconds_with_records(&ration, &use, 600, 1000, 50 * NS_PER_MS), 1);
	assert_in_range(seconds_with_records(&ration, &use, 100, 1, 1000), 80, 100);
	/* Mappings without forks show only in a try. */
	assert_in_range(seconds_with_records(&ration, &use, 3600, 0, 50 * NS_PER_MS), 10, 20);
	assert_in_range(seconds_with_records(&ration, &use, 1000, 0, 0), 680, 1000);
}

/* Each record is a letter and a pid, and a fork also names the parent. Returns those that stay. */
static const char *needed(const char *records, u32 sampled, u64 sample_time, char kept[64])
{
	static const enum record_kind kinds[] = { ['f'] = RECORD_FORK,
						  ['m'] = RECORD_MAPPING,
						  ['e'] = RECORD_EXEC,
						  ['x'] = RECORD_EXIT };
	AUTO_FREE struct sample_stamps *stamps = NEW(struct sample_stamps);
	AUTO_VEC VEC(struct life_event) events = {};
	struct writer out = writer__over(kept, 64);
	struct processes none;

	processes__init(&none, NULL, 0);
	stamps->by_pid[sampled] = time__stamp(sample_time);
	for (const char *at = records; *at; at += at[0] == 'f' ? 4 : 3)
		vec_push(&events, (struct life_event){ LATE, at[1] - '0', at[2] - '0',
						       kinds[(int)at[0]], false });
	unsampled__mark(events.items, events.len, stamps, &none);
	vec_for_each(event, &events)
		writer__add(&out, "%c", event->is_needless ? '.' : '0' + (int)event->pid);
	return kept;
}

TEST(only_a_whole_life_without_samples_is_left_out)
{
	char kept[64];

	assert_string_equal(needed("f21 e2 m2 m1 x2 ", 0, 0, kept), "...1.");
	assert_string_equal(needed("f21 e2 m2 x2 ", 2, LATE, kept), "2222");
	assert_string_equal(needed("f21 e2 m2 x2 ", 2, LATE - NS_PER_SECOND, kept), "....");
	assert_string_equal(needed("m2 x2 f31 m3 ", 0, 0, kept), "2233");
	/* Another thread goes on, or the pid is used again. */
	assert_string_equal(needed("f21 x2 m2 ", 0, 0, kept), "222");
	assert_string_equal(needed("f21 x2 f21 m2 ", 0, 0, kept), "..22");
}

TEST(the_ancestors_of_a_process_that_matters_are_kept)
{
	char kept[64];

	assert_string_equal(needed("f21 f32 f43 f52 x5 x2 x3 x4 ", 4, LATE, kept), "234..234");
	assert_string_equal(needed("f21 m2 f32 x2 ", 0, 0, kept), "2232");
}
