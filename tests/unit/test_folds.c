/* What reports and diffs make of a slimmed profile. */
#include "made_up_host.h"

#include "hist/diff.h"

#define AUTO_BORROWED CLEANUP(slim__give_back) struct profile

static struct profile *rolled_up(const struct profile *profile)
{
	struct profile *copy = slim__borrow(profile);

	profile__slim(copy, &(struct quota){ 500, 100, true });
	copy->info.span.windows = copy->info.span.rolled_up = 1;
	return copy;
}

static struct view view_by(const char *key)
{
	struct view view = {};

	vec_push(&view.sort, columns__named(key));
	return view;
}

static u32 verdicts_in(const struct profile *old, const struct profile *new,
		       const struct view *view, double operations)
{
	struct diff_options options = { .old_operations = operations,
					.new_operations = operations };
	CLEANUP(diff__free)
	struct diff *diff = diff__new(old, new, view, &options, 0, &(struct error){});
	u32 count = 0;

	assert_non_null(diff);
	vec_for_each(event, &diff->events) {
		vec_for_each(row, &event->rows)
			count += row->change != CHANGE_NONE;
	}
	return count;
}

static u32 count_verdicts(const struct profile *old, const struct profile *new, const char *key,
			  double operations)
{
	CLEANUP(view__free) struct view view = view_by(key);

	return verdicts_in(old, new, &view, operations);
}

TEST(what_a_quota_took_is_no_change)
{
	static const char *const keys[] = { "symbol",	"symbol_iaddr", "insn",
					    "srcfile",	"type",		"inlined",
					    "variable", "symbol_daddr", "dcacheline",
					    "pid",	"comm",		"dso" };
	struct host host = made_up_host(1, 6000, 300);
	AUTO_PROFILE *window = next_window(&host);
	AUTO_BORROWED *old = rolled_up(window);

	array_for_each(key, keys) {
		if (count_verdicts(old, window, *key, 0) || count_verdicts(window, old, *key, 1))
			assert_string_equal(*key, "no verdict");
	}
}

TEST(a_new_function_is_a_change_beside_rare_code)
{
	struct host host = made_up_host(1, 6000, 300);
	AUTO_PROFILE *window = next_window(&host);
	AUTO_BORROWED *old = rolled_up(window);
	AUTO_BORROWED *new = slim__borrow(window);
	struct event *event = new->events.items[0];
	struct totals totals = { 250, 250 * event->period, 0, 0 };
	struct code_row_key key = { .location = add_location(new, 0, 0x900000, 0, "deployed") };

	event__add_unknown_data(event, event__add_code(event, &key, &totals), &totals);
	assert_int_equal(count_verdicts(old, new, "symbol", 0), 1);
	assert_int_equal(count_verdicts(old, new, "symbol_iaddr", 0), 1);
}

TEST(remainders_come_last)
{
	static const char *const keys[] = { "symbol", "symbol_iaddr" };
	struct host host = made_up_host(1, 6000, 1000);
	AUTO_PROFILE *window = next_window(&host);
	AUTO_BORROWED *old = rolled_up(window);

	array_for_each(key, keys) {
		CLEANUP(view__free) struct view view = view_by(*key);
		CLEANUP(hist__free)
		struct hist hist = hist__build(old, old->events.items[0], &view, false, 0);
		const struct entry *entries = hist.entries.items;
		size_t first = 0;

		while (first < hist.shown && !hist__is_remainder(&hist, &entries[first]))
			first++;
		assert_in_range(first, 20, hist.shown - 1);
		assert_string_equal(row__location(&entries[first].first)->symbol, RARE_CODE);
		assert_true(entries[first].overhead > entries[0].overhead);
		while (first < hist.shown)
			assert_true(hist__is_remainder(&hist, &entries[first++]));
	}
}

TEST(a_small_container_is_judged_by_its_own_size)
{
	struct profile *runs[SIDES];

	for (enum side side = 0; side < SIDES; side++) {
		struct host host = made_up_host(1, 0, 1);
		struct profile *run = runs[side] = next_window(&host);
		const u64 samples[] = { 100000, side == SIDE_OLD ? 100 : 600 };

		run->info.coverage = COVERAGE_WINDOW;
		run->info.span.windows = 1;
		for (u32 i = 0; i < 2; i++) {
			struct code_row_key key = { .location = add_location(run, 0, i, 0, "work"),
						    .context = 2 * i };
			struct totals totals = { samples[i], samples[i] * 1000, 0, 0 };
			struct event *event = run->events.items[0];

			event__add_unknown_data(event, event__add_code(event, &key, &totals),
						&totals);
		}
	}
	for (int is_filtered = 0; is_filtered < 2; is_filtered++) {
		CLEANUP(view__free) struct view view = view_by("container");

		if (is_filtered)
			vec_push(&view.containers, alloc__string("cron"));
		assert_int_equal(verdicts_in(runs[SIDE_OLD], runs[SIDE_NEW], &view, 0),
				 is_filtered);
	}
	array_for_each(run, runs)
		profile__free(run);
}
