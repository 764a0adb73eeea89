#include "unit.h"

#include <math.h>

#include "export/diff.h"
#include "hist/diff_gate.h"
#include "ui/stdio/diff.h"

#define RUN CLEANUP(profile__free) struct profile *
#define COMPARISON CLEANUP(comparison__free) struct comparison
#define MILLISECOND 1000000
#define ROWS 40
#define PAIRS 200

struct comparison {
	struct view *view;
	struct diff *diff;
	vec_string regressions;
};

static struct profile *run_of(const char *program, const char *name, enum event_kind kind,
			      u64 period)
{
	struct profile *profile = profile__new();
	const char *comm = profile__string(profile, program);

	profile__add_object(profile, &(struct object){ .key = { comm, NULL, 0, OBJECT_FILE } });
	vec_push(&profile->images, (struct image){ 7, 0, comm });
	profile__add_context(profile, &(struct context_key){ comm, NULL, 0, NO_ID, NO_ID, 0 });
	event__new(profile, name, kind)->period = period;
	return profile;
}

static struct profile *stall_run(void)
{
	return run_of("program", "stall", EVENT_STALL, MILLISECOND);
}

/* Adds samples of one weight at `address`. */
static void add_at(struct profile *profile, u64 address, const char *symbol, u64 samples,
		   u32 weight)
{
	struct event *event = profile->events.items[0];
	struct totals totals = { samples, samples * event->period, samples * weight,
				 weight ? samples : 0 };
	u32 id = profile__add_location(profile, &(struct location_key){ .offset = address });
	struct location *location = profile__location(profile, id);

	location->symbol = profile__string(profile, symbol);
	location->address = location->function = address;
	location->has_function = true;
	id = event__add_code(event, &(struct code_row_key){ .location = id }, &totals);
	event__add_unknown_data(event, id, &totals);
	if (weight)
		event__latency(event, id)->buckets[latency__bucket(weight)] += samples;
}

static struct profile *add(struct profile *profile, const char *symbol, u64 samples)
{
	add_at(profile, 0x1000 + 16 * profile->locations.len, symbol, samples, 0);
	return profile;
}

static struct profile *add_other(struct profile *profile, u64 samples)
{
	struct event *event = profile->events.items[0];

	event__add_other(event, (struct other_row_key){ .context = 0 },
			 &(struct totals){ samples, samples * event->period, 0, 0 });
	return profile;
}

static struct profile *two_functions(u64 first, u64 second)
{
	return add(add(stall_run(), "first", first), "second", second);
}

static struct comparison compare_view(const struct profile *old, const struct profile *new,
				      struct view view, struct diff_options options)
{
	struct comparison comparison = { .view = NEW(struct view) };
	struct error error;

	*comparison.view = view;
	comparison.diff = diff__new(old, new, comparison.view, &options, 0, &error);
	assert_non_null(comparison.diff);
	gate__find_regressions(comparison.diff, &comparison.regressions);
	return comparison;
}

static struct comparison compare(const struct profile *old, const struct profile *new,
				 struct diff_options options)
{
	return compare_view(old, new, (struct view){}, options);
}

static void comparison__free(struct comparison *comparison)
{
	diff__free(&comparison->diff);
	view__free(comparison->view);
	free(comparison->view);
	vec_string__free(&comparison->regressions);
}

static struct diff_options per_operation(double old, double new, double fail_above)
{
	return (struct diff_options){ .old_operations = old,
				      .new_operations = new,
				      .fail_above = fail_above };
}

static struct view sorted_by(const char *keys)
{
	struct view view = {};
	struct error error;

	assert_true(view__add_sort(&view, keys, &error));
	return view;
}

/* `expected` is like "first 10>20 worse; second 5>5". */
static void assert_rows(const struct comparison *comparison, const char *expected)
{
	const struct diff_event *event = comparison->diff->events.items;
	AUTO_FREE char *text = NULL;
	struct cell cell;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	for (size_t i = 0; i < event->shown; i++) {
		const struct diff_row *row = &event->rows.items[i];

		fputs(i ? "; " : "", out);
		vec_for_each(key, &event->layout.keys) {
			diff_row__format_key(event, row, *key, &cell);
			fprintf(out, "%s ", cell.text);
		}
		fprintf(out, "%.0f>%.0f", row->amounts[SIDE_OLD].samples,
			row->amounts[SIDE_NEW].samples);
		if (row->change != CHANGE_NONE)
			fprintf(out, " %s", change__name(row->change));
	}
	fclose(out);
	assert_string_equal(text, expected);
}

TEST(a_regression_comes_before_the_share_that_it_took)
{
	RUN old = two_functions(3000, 1000);
	RUN new = two_functions(3000, 3000);
	COMPARISON under = compare(old, new, (struct diff_options){ .fail_above = 24.9 });
	COMPARISON at = compare(old, new, (struct diff_options){ .fail_above = 25 });

	assert_rows(&under, "second 1000>3000 worse; first 3000>3000 share only");
	assert_int_equal(under.regressions.len, 1);
	assert_string_equal(under.regressions.items[0],
			    "regression in 'stall': second went from 1.00s to 3.00s (+200%), and "
			    "its share from 25.00% to 50.00% (+25.00 points)");
	assert_int_equal(at.regressions.len, 0);
}

TEST(a_fix_does_not_make_a_regression_of_the_rest)
{
	RUN old = two_functions(3000, 1000);
	RUN new = two_functions(1000, 1100);
	COMPARISON result = compare(old, new, (struct diff_options){});

	assert_rows(&result, "first 3000>1000 better; second 1000>1100 share only");
	assert_int_equal(result.regressions.len, 0);
}

TEST(a_fix_does_not_hide_a_regression_beside_it)
{
	RUN old = two_functions(9000, 1000);
	RUN new = two_functions(1000, 2000);
	COMPARISON result = compare(old, new, (struct diff_options){});

	assert_rows(&result, "second 1000>2000 worse; first 9000>1000 better");
}

TEST(in_runs_of_one_length_the_hottest_function_can_still_regress)
{
	RUN old = two_functions(4000, 1000);
	RUN new = two_functions(4400, 550);
	COMPARISON result = compare(old, new, (struct diff_options){ .fail_above = 5 });

	assert_rows(&result, "first 4000>4400 worse; second 1000>550 better");
	assert_int_equal(result.regressions.len, 1);
}

TEST(arithmetic_has_a_row)
{
	RUN old = add_other(add(stall_run(), "first", 1000), 1000);
	RUN new = add_other(add(stall_run(), "first", 1000), 3000);
	COMPARISON result = compare(old, new, (struct diff_options){ .fail_above = 10 });

	assert_rows(&result, "[other] 1000>3000 worse; first 1000>1000 share only");
	/* The total has doubled too. */
	assert_int_equal(result.regressions.len, 2);
}

TEST(operations_turn_the_verdict_to_cost)
{
	RUN old = two_functions(1000, 1000);
	RUN new = two_functions(2000, 2000);
	COMPARISON shares = compare(old, new, (struct diff_options){});
	COMPARISON more_work = compare(old, new, per_operation(10, 20, 0));
	COMPARISON same_work = compare(old, new, per_operation(10, 10, 60));

	assert_rows(&shares, "first 1000>2000; second 1000>2000");
	assert_rows(&more_work, "first 1000>2000; second 1000>2000");
	assert_int_equal(shares.regressions.len + more_work.regressions.len, 0);
	assert_rows(&same_work, "first 1000>2000 worse; second 1000>2000 worse");
	assert_int_equal(same_work.regressions.len, 1);
	assert_string_equal(same_work.regressions.items[0],
			    "regression in 'stall': the total went from 200ms to 400ms per "
			    "operation (+100%); first grew the most, from 100ms to 200ms per "
			    "operation (+100%)");
}

TEST(a_whole_command_is_one_operation)
{
	RUN old = two_functions(1000, 10);
	RUN new = two_functions(2000, 10);
	COMPARISON unknown = compare(old, new, (struct diff_options){});
	COMPARISON whole = {}, tolerant = {};

	old->info.coverage = new->info.coverage = COVERAGE_WHOLE;
	old->info.arguments = new->info.arguments = 7;
	whole = compare(old, new, (struct diff_options){ .fail_above = 50 });
	tolerant = compare(old, new,
			   (struct diff_options){ .has_min_effect = true, .min_effect = 100 });
	assert_int_equal(unknown.regressions.len + tolerant.regressions.len, 0);
	assert_rows(&whole, "first 1000>2000 worse; second 10>10");
	assert_int_equal(whole.regressions.len, 2);
	assert_string_equal(
		whole.regressions.items[1],
		"regression in 'stall': the total went from 1.01s to 2.01s (+99%); first "
		"grew the most, from 1.00s to 2.00s (+100%); if the runs did different "
		"work, give --ops");
}

TEST(a_command_that_grew_all_over_may_have_done_more_work)
{
	RUN old = two_functions(3000, 1000);
	RUN new = two_functions(6000, 2000);
	COMPARISON result = {};

	old->info.coverage = new->info.coverage = COVERAGE_WHOLE;
	result = compare(old, new, (struct diff_options){});
	assert_int_equal(result.regressions.len, 0);
	assert_string_equal(
		result.diff->warnings.items[0],
		"The total of 'stall' grew by 100%. If both runs did the same work, --ops 1,1 "
		"judges that.");
}

TEST(rows_that_grow_together_beside_a_steady_one_are_worse)
{
	RUN old = add(two_functions(170, 170), "third", 170);
	RUN new = add(two_functions(540, 530), "third", 180);
	COMPARISON result = compare(old, new, (struct diff_options){ .fail_above = 5 });

	assert_rows(&result, "first 170>540 worse; second 170>530 worse; third 170>180 share only");
	assert_int_equal(result.regressions.len, 3);
}

TEST(a_fix_in_a_busy_server_is_no_regression_of_the_rest)
{
	RUN old = add(two_functions(7500, 1250), "third", 1250);
	RUN new = add(two_functions(3300, 3400), "third", 3300);
	COMPARISON fixed = {}, reverted = {};

	old->info.coverage = new->info.coverage = COVERAGE_WINDOW;
	old->info.duration = new->info.duration = 10000ULL * MILLISECOND;
	fixed = compare(old, new, (struct diff_options){});
	reverted = compare(new, old, (struct diff_options){});
	assert_rows(&fixed, "first 7500>3300 better; second 1250>3400 share only; third 1250>3300 "
			    "share only");
	assert_int_equal(fixed.regressions.len, 0);
	assert_int_equal(reverted.regressions.len, 1);
}

TEST(in_a_fixed_time_the_largest_row_proves_nothing_of_the_work)
{
	RUN slow = add(two_functions(9240, 380), "third", 380);
	RUN fast = add(two_functions(8000, 1000), "third", 1000);
	RUN slow_pair = two_functions(9440, 560);
	RUN fast_pair = two_functions(8500, 1500);
	COMPARISON fixed = compare(slow, fast, (struct diff_options){});
	COMPARISON tie = compare(fast_pair, slow_pair, (struct diff_options){});

	assert_rows(
		&fixed,
		"first 9240>8000 better; second 380>1000 share only; third 380>1000 share only");
	assert_int_equal(fixed.regressions.len + fixed.diff->warnings.len, 0);
	assert_rows(&tie, "first 8500>9440 worse; second 1500>560 better");
	assert_false(tie.diff->events.items->judges_total);
	assert_non_null(strstr(tie.diff->warnings.items[0], "--ops tells which"));
}

TEST(a_shorter_window_hides_no_regression_and_a_longer_one_makes_none)
{
	RUN old = two_functions(7500, 2500);
	RUN shorter = two_functions(500, 500);
	RUN longer = two_functions(22500, 7500);
	COMPARISON regressed = {}, same = {};

	old->info.coverage = shorter->info.coverage = longer->info.coverage = COVERAGE_WINDOW;
	old->info.duration = 10000ULL * MILLISECOND;
	shorter->info.duration = 1000ULL * MILLISECOND;
	longer->info.duration = 30000ULL * MILLISECOND;
	regressed = compare(old, shorter, (struct diff_options){});
	same = compare(old, longer, (struct diff_options){});
	assert_rows(&regressed, "second 2500>500 worse; first 7500>500 better");
	assert_int_equal(same.regressions.len, 0);
}

TEST(neither_the_rate_nor_dropped_samples_change_a_cost)
{
	RUN old = two_functions(1000, 3000);
	RUN new = add(add(run_of("program", "stall", EVENT_STALL, MILLISECOND / 10), "first", 5000),
		      "second", 15000);
	COMPARISON result = {};

	new->events.items[0]->lost[LOSS_RING_FULL] = 20000;
	result = compare(old, new, per_operation(1, 1, 0));
	assert_rows(&result, "second 3000>15000; first 1000>5000");
	assert_true(result.diff->events.items->total.amounts[SIDE_NEW].cost == 4e9);
	assert_string_equal(result.diff->warnings.items[0],
			    "The new run lost 50% of its samples of 'stall'.");
}

TEST(a_few_samples_or_one_slow_load_prove_nothing)
{
	RUN old = add(stall_run(), "first", 100);
	RUN new = two_functions(100, 7);
	RUN old_loads = run_of("program", "loads", EVENT_MEMORY, 1000);
	RUN new_loads = run_of("program", "loads", EVENT_MEMORY, 1000);
	COMPARISON few = compare(old, new, (struct diff_options){});
	COMPARISON outlier = {};

	assert_rows(&few, "second 0>7; first 100>100");
	for (u64 i = 0; i < 2; i++) {
		add_at(old_loads, i, i ? "second" : "first", 5000, 10);
		add_at(new_loads, i, i ? "second" : "first", 5000, 10);
	}
	add_at(new_loads, 0, "first", 1, 3000000);
	outlier = compare(old_loads, new_loads, (struct diff_options){});
	assert_rows(&outlier, "first 5000>5001; second 5000>5000");
}

static void assert_symbol_matches(const char *before, const char *after, const char *expected)
{
	RUN old = add(stall_run(), before, 5);
	RUN new = stall_run();
	COMPARISON result = {};

	add_at(new, 0x9000, after, 6, 0);
	result = compare(old, new, (struct diff_options){});
	assert_rows(&result, expected);
}

TEST(names_match_without_what_a_compiler_appends)
{
	assert_symbol_matches("f", "f.constprop.0.isra.12", "f 5>6");
	assert_symbol_matches("f.part.3", "f.cold", "f 5>6");
	assert_symbol_matches("f.llvm.1234567", "f.lto_priv.0.cold.1", "f 5>6");
	assert_symbol_matches("main.func1.1", "main.func1.2", "main.func1.2 0>6; main.func1.1 5>0");
	assert_symbol_matches("io.part", "io", "io 0>6; io.part 5>0");
	assert_symbol_matches(".cold", "x", "x 0>6; .cold 5>0");
}

TEST(a_renamed_program_matches_under_every_key_and_filter)
{
	RUN old = add(add(run_of("old", "stall", EVENT_STALL, 1), NULL, 5), "f.isra.0", 20);
	RUN new = add(add(run_of("new", "stall", EVENT_STALL, 1), NULL, 10), "f", 40);
	COMPARISON all = compare_view(old, new, sorted_by("comm,dso,sym"), (struct diff_options){});
	COMPARISON filtered = {};
	struct view view = {};

	assert_rows(&all, "new new f 20>40; new new new+0x1000 5>10");
	assert_int_equal(all.diff->notes.len, 1);
	vec_push(&view.comms, alloc__string("old"));
	vec_push(&view.dsos, alloc__string("new"));
	vec_push(&view.symbols, alloc__string("f"));
	filtered = compare_view(old, new, view, (struct diff_options){});
	assert_rows(&filtered, "f 20>40");
}

static bool pairs(const char *before, const char *after, enum event_kind kind)
{
	RUN old = run_of("program", before, kind, 1);
	RUN new = run_of("program", after, kind, 1);
	struct view view = {};
	struct error error;
	CLEANUP(diff__free)
	struct diff *diff = diff__new(old, new, &view, &(struct diff_options){}, 0, &error);

	return diff;
}

TEST(events_pair_only_if_they_count_the_same_thing)
{
	assert_true(pairs("cycles", "cycles:u", EVENT_COUNTER));
	assert_true(pairs("cpu_core/cycles/P", "cpu-cycles:ppp", EVENT_COUNTER));
	assert_true(pairs("cycles/period=5/u", "cycles", EVENT_COUNTER));
	assert_true(pairs("loads", "cpu/mem-loads,ldlat=30/P", EVENT_MEMORY));
	assert_true(pairs("faults", "page-faults:u", EVENT_FAULTS));
	assert_false(pairs("cycles", "instructions", EVENT_COUNTER));
	assert_false(pairs("sched:sched_switch", "sched:sched_wakeup", EVENT_COUNTER));
	assert_false(pairs("cpu/event=0xd1,umask=1/", "cpu/event=0xd1,umask=2/", EVENT_COUNTER));
	assert_false(pairs("loads", "cpu/mem-stores/P", EVENT_MEMORY));
}

TEST(the_gate_wants_samples_on_both_sides)
{
	RUN full = two_functions(10, 10);
	RUN empty = stall_run();
	COMPARISON both = compare(full, full, (struct diff_options){});
	COMPARISON one = compare(full, empty, per_operation(1, 1, 0));
	COMPARISON neither = compare(empty, empty, (struct diff_options){});
	struct error error;

	assert_true(gate__check_evidence(both.diff, &error));
	assert_rows(&one, "first 10>0; second 10>0");
	assert_false(gate__check_evidence(one.diff, &error));
	assert_non_null(strstr(error.message, "the new run has no samples"));
	assert_false(gate__check_evidence(neither.diff, &error));
}

TEST(every_column_is_written_in_every_format)
{
	RUN old = add_other(add(two_functions(300, 100), "gone", 50), 70);
	RUN new = add_other(add(two_functions(300, 900), "fresh", 50), 70);

	for (size_t i = 0; columns__at(i); i++) {
		COMPARISON result = compare_view(old, new, sorted_by(columns__at(i)->name),
						 per_operation(i % 2, i % 2, 0));
		AUTO_FREE char *text = NULL;
		size_t size;
		FILE *out = open_memstream(&text, &size);

		diff__write_text(out, result.diff, &(struct text_style){});
		diff__write_csv(out, result.diff);
		diff__write_json(out, result.diff);
		fclose(out);
		assert_non_null(strstr(
			text, columns__at(i)->header[0] == 'O' ? "Share" : columns__at(i)->header));
		assert_non_null(strstr(text, "\"samples\": 1250, "));
		assert_non_null(strstr(text, "\"old_samples\": 450, "));
	}
}

static double uniform(u64 *seed)
{
	return ((double)random_below(seed, 1 << 30) + 0.5) / (1 << 30);
}

struct simulation {
	enum event_kind kind;
	u64 samples[SIDES];
	bool per_operation;
};

/* Row N is 1/(N+1) as hot as the first. Latencies have a Pareto tail, with no variance. */
static struct profile *simulate(const struct simulation *simulation, enum side side,
				double slowdown, u64 *seed)
{
	bool weighted = simulation->kind == EVENT_MEMORY;
	u64 samples = simulation->samples[side];
	struct profile *profile = run_of("program", "event", simulation->kind, 1000000 / samples);

	for (int row = 0; row < ROWS; row++) {
		double factor = row == 1 ? slowdown : 1;
		double expected = (double)samples / (4.28 * (row + 1)) * (weighted ? 1 : factor);
		char name[16];
		u64 count = 0;

		snprintf(name, sizeof(name), "f%d", row);
		while ((expected += log(uniform(seed))) > 0)
			count++;
		if (count && !weighted)
			add_at(profile, row, name, count, 0);
		for (; weighted && count; count--)
			add_at(profile, row, name, 1,
			       (u32)(factor * 20 * pow(uniform(seed), -0.6)));
	}
	return profile;
}

/* In how many pairs any row is significant; with a slowdown, that row is first and worse. */
static int count_alarms(const struct simulation *simulation, double slowdown)
{
	struct diff_options options =
		per_operation(simulation->per_operation, simulation->per_operation, 0);
	int alarms = 0;
	u64 seed = 11;

	for (int pair = 0; pair < PAIRS; pair++) {
		RUN old = simulate(simulation, SIDE_OLD, 1, &seed);
		RUN new = simulate(simulation, SIDE_NEW, slowdown, &seed);
		COMPARISON result = compare(old, new, options);
		const struct diff_row *top = result.diff->events.items->rows.items;

		if (slowdown == 1)
			alarms += top->change != CHANGE_NONE;
		else
			alarms += top->change == CHANGE_WORSE &&
				  row__location(&top->entries[SIDE_NEW].first)->address == 1;
	}
	return alarms;
}

TEST(sampling_noise_is_seldom_significant)
{
	static const struct simulation simulations[] = {
		{ EVENT_STALL, { 50, 50 }, false },	{ EVENT_STALL, { 1000, 1000 }, false },
		{ EVENT_STALL, { 100, 5000 }, false },	{ EVENT_STALL, { 5000, 100 }, true },
		{ EVENT_FAULTS, { 2000, 2000 }, true }, { EVENT_MEMORY, { 1000, 1000 }, false },
		{ EVENT_MEMORY, { 200, 2000 }, false }, { EVENT_MEMORY, { 2000, 200 }, true },
	};
	size_t alarms = 0;

	array_for_each(simulation, simulations)
		alarms += count_alarms(simulation, 1);
	assert_in_range(alarms, 0, ARRAY_SIZE(simulations) * PAIRS / 100);
}

TEST(a_planted_regression_is_nearly_always_found_first)
{
	assert_in_range(count_alarms(&(struct simulation){ EVENT_STALL, { 2000, 2000 }, false }, 2),
			196, PAIRS);
	assert_in_range(count_alarms(&(struct simulation){ EVENT_STALL, { 1000, 5000 }, true }, 2),
			196, PAIRS);
	assert_in_range(
		count_alarms(&(struct simulation){ EVENT_MEMORY, { 2000, 2000 }, false }, 4), 150,
		PAIRS);
}
