/* Fitting a profile into a quota of rows. */
#include "made_up_host.h"

#include "profile/podium.h"

#define AUTO_BORROWED CLEANUP(slim__give_back) struct profile

static struct profile *slimmed(const struct profile *profile, struct quota quota)
{
	struct profile *copy = slim__borrow(profile);

	profile__slim(copy, &quota);
	return copy;
}

static u64 samples_of(const struct profile *profile, const char *symbol, u32 pid)
{
	u64 sum = 0;

	vec_for_each(event, &profile->events) {
		table_for_each(struct code_row, row, &(*event)->code_rows) {
			const struct location *at = profile__location(profile, row->key.location);
			u32 image = profile__context(profile, row->key.context)->key.image;

			if ((!symbol || text__same(at->symbol, symbol)) &&
			    profile->images.items[image].pid == pid)
				sum += row->totals.samples;
		}
	}
	return sum;
}

#define sum_over_events(profile, member)                 \
	({                                               \
		u64 sum_ = 0;                            \
		vec_for_each(event_, &(profile)->events) \
			sum_ += (*event_)->member;       \
		sum_;                                    \
	})

TEST(a_podium_has_the_highest_and_then_the_earliest)
{
	static const u64 measures[] = { 5, 1, 9, 5, 0, 5, UINT64_MAX };
	static const char *const picks[] = { "0000000", "0010000", "1010000", "1011000",
					     "1011010", "1111010", "1111110", "1111110" };

	for (u32 count = 0; count < ARRAY_SIZE(picks); count++) {
		CLEANUP(podium__free) struct podium podium = podium__new(sizeof(u32));

		for (u32 key = 0; key < ARRAY_SIZE(measures); key++)
			podium__add(&podium, &key, measures[key], key != 6);
		assert_int_equal(podium__pick(&podium, count), MIN(count, 6));
		for (u32 key = 0; key < ARRAY_SIZE(measures); key++)
			assert_int_equal(podium__has(&podium, &key), picks[count][key] == '1');
	}
}

TEST(any_quota_keeps_the_sums_and_leaves_the_lender_alone)
{
	for (u64 seed = 0; seed < 12; seed++) {
		struct host host = made_up_host(seed, 4000, 20 + 60 * seed);
		AUTO_PROFILE *window = next_window(&host);
		u64 whole = digest(window, BY_EVERYTHING);
		struct quota quota = { 200 + random_below(&host.seed, 800), 100, seed % 2 };
		AUTO_BORROWED *copy = slimmed(window, quota);
		AUTO_BORROWED *tiny = slimmed(window, (struct quota){ 1, 1, seed % 2 });

		assert_int_equal(digest(copy, BY_COMM), digest(window, BY_COMM));
		assert_int_equal(digest(tiny, BY_CONTAINER), digest(window, BY_CONTAINER));
		assert_int_equal(digest(window, BY_EVERYTHING), whole);
		assert_in_range(sum_over_events(copy, code_rows.len), 100, quota.code_rows + 60);
		assert_in_range(sum_over_events(copy, data_rows.len), 100, 5 * quota.code_rows / 2);
		assert_in_range(sum_over_events(tiny, code_rows.len), 1, 60);
		assert_int_equal(samples_of(copy, NULL, SERVER_PID),
				 samples_of(window, NULL, SERVER_PID));
		assert_in_range(samples_of(copy, "f0_0", SERVER_PID),
				samples_of(window, "f0_0", SERVER_PID) * 3 / 4,
				samples_of(window, "f0_0", SERVER_PID));
	}
}

TEST(symbols_stay_whole_if_they_fit_though_their_instructions_do_not)
{
	struct host host = made_up_host(1, 20000, 10);
	AUTO_PROFILE *window = next_window(&host);
	AUTO_BORROWED *copy = slimmed(window, (struct quota){ 1200, 100, true });

	assert_int_equal(digest(copy, BY_SYMBOL), digest(window, BY_SYMBOL));
	assert_int_equal(copy->info.notes.len, 2);
	assert_non_null(strstr(copy->info.notes.items[1], "count for their functions"));
	assert_false(copy->info.has_tid);
}

TEST(no_fleeting_location_is_left_in_a_row)
{
	struct host host = made_up_host(1, 3000, 100);
	AUTO_PROFILE *window = next_window(&host);
	struct quota quota = { 600, 100, false };
	AUTO_BORROWED *copy = slimmed(window, quota);
	AUTO_VEC vec_u8 fleeting = {};
	u32 exact = 0;

	quota__find_fleeting(&quota, window, &fleeting);
	table_for_each(struct code_row, row, &copy->events.items[0]->code_rows) {
		const struct location *at = profile__location(copy, row->key.location);

		if (location__is_folded(at))
			assert_null(at->instruction ?: at->source_file);
		else
			assert_false(fleeting.items[row->key.location]);
		exact += !location__is_folded(at);
	}
	assert_true(exact > 100);
}

TEST(accesses_are_all_those_of_the_kept_processes_under_the_limit)
{
	struct host host = made_up_host(2, 5000, 100);
	AUTO_PROFILE *window = next_window(&host);
	AUTO_BORROWED *copy = slimmed(window, (struct quota){ 400, 200, true });
	const struct event *before = window->events.items[0], *after = copy->events.items[0];
	u64 expected = 0, got = 0;

	vec_for_each(access, &before->reservoir.accesses) {
		if (access->tid / 2 == SERVER_PID / 2 && access->priority < after->reservoir.limit)
			expected += hash__mix(access->address, access->priority) + access->tid;
	}
	vec_for_each(access, &after->reservoir.accesses) {
		u32 context = event__code_row(after, access->code_row)->key.context;

		assert_string_equal(profile__context(copy, context)->key.comm, "server");
		got += hash__mix(access->address, access->priority) + access->tid;
	}
	assert_int_equal(got, expected);
	assert_in_range(after->reservoir.accesses.len, 100, 250);
}

TEST(a_process_that_began_in_the_window_keeps_its_pid_if_it_was_seen_minutes_later)
{
	struct host host = made_up_host(1, 2000, 10);
	AUTO_PROFILE *window = next_window(&host);
	u32 lasting = window->images.items[1].pid, brief = window->images.items[2].pid;
	AUTO_BORROWED *copy = NULL;

	vec_for_each(access, &window->events.items[0]->reservoir.accesses)
		access->time += access->tid == lasting ? 3 * MINUTE : 0;
	copy = slimmed(window, (struct quota){ 2000, 2000, true });
	assert_int_equal(samples_of(copy, NULL, lasting), samples_of(window, NULL, lasting));
	assert_true(samples_of(window, NULL, brief) > 0);
	assert_int_equal(samples_of(copy, NULL, brief), 0);
}

TEST(what_fits_is_left_as_it_is)
{
	struct host host = made_up_host(1, 500, 100);
	AUTO_PROFILE *window = next_window(&host);
	struct quota quota = { 500, 500, false };
	AUTO_BORROWED *copy = slimmed(window, quota);

	assert_true(quota__holds(&quota, window));
	assert_same_profile(window, copy);
}

TEST(threads_go_before_any_instruction_or_pid_does)
{
	struct host host = made_up_host(1, 6000, 2);
	AUTO_PROFILE *window = next_window(&host);
	struct quota quota = { sum_over_events(window, code_rows.len) - 1, 100, false };
	AUTO_BORROWED *copy = slimmed(window, quota);
	u32 brief = window->images.items[2].pid;

	assert_false(copy->info.has_tid);
	assert_false(profile__has_folds(copy));
	assert_true(samples_of(window, NULL, brief) > 0);
	assert_int_equal(samples_of(copy, NULL, brief), samples_of(window, NULL, brief));
}

TEST(rare_code_keeps_its_object)
{
	struct host host = made_up_host(1, 4000, 1000);
	AUTO_PROFILE *window = next_window(&host);
	AUTO_BORROWED *copy = slimmed(window, (struct quota){ 300, 100, true });

	assert_true(samples_of(copy, RARE_CODE, SERVER_PID) > 0);
	vec_for_each(event, &copy->events) {
		table_for_each(struct code_row, row, &(*event)->code_rows) {
			u32 object = profile__location(copy, row->key.location)->key.object;

			assert_int_not_equal(profile__object(copy, object)->key.kind,
					     OBJECT_UNKNOWN);
		}
	}
}
