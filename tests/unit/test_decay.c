/* Thinning keeps every sum, and a decaying profile follows its target in bounded memory. */
#include "made_up.h"

#include <math.h>

#include "collect/shares.h"
#include "profile/decay.h"
#include "profile/thin.h"

#define PERIOD 1000

struct run {
	struct profile *profile;
	struct decay decay;
	u64 seed;
	u64 now;
};

static void run__begin(struct run *run, u64 seed)
{
	*run = (struct run){ .profile = profile__new(), .seed = seed };
	decay__init(&run->decay, run->profile, seed);
}

static void run__end(struct run *run)
{
	decay__free(&run->decay);
	profile__free(&run->profile);
}

static struct profile *new_window(struct run *run)
{
	struct profile *window = profile__new();
	struct event *event = event__new(window, "loads", EVENT_MEMORY);

	window->info = (struct capture_info){ .target = profile__string(window, "prog"),
					      .start_time = ++run->now * NS_PER_SECOND,
					      .duration = NS_PER_SECOND };
	event->has_expected = true;
	event->reservoir.capacity = 4096;
	return window;
}

static u32 add_process(struct profile *window, u32 pid)
{
	vec_push(&window->images, (struct image){ pid, pid, profile__string(window, "prog") });
	return profile__add_context(
		window, &(struct context_key){ .image = window->images.len - 1, .tid = pid });
}

/* As the drain would: some have no weight, and some no address, and so no bucket in their row. */
static void add_sample(struct run *run, struct profile *window, u32 context, u64 offset)
{
	struct event *event = window->events.items[0];
	u32 object = profile__add_object(
		window, &(struct object){ .key = { "prog", "00", 0, OBJECT_FILE } });
	u32 weight = random_below(&run->seed, 8) ? 1 + random_below(&run->seed, 300) : 0;
	u32 location = profile__add_location(window, &(struct location_key){ offset, object, 0 });
	struct totals totals = { 1, PERIOD, weight, weight != 0 };
	bool kernel = !random_below(&run->seed, 5), placed = random_below(&run->seed, 3);
	struct data_row_key data = { .address = random_below(&run->seed, 4),
				     .latency = latency__bucket(weight) };

	data.code_row = event__add_code(
		event, &(struct code_row_key){ L1_HIT, location, context, 0, kernel }, &totals);
	data.place = profile__add_place(
		window, &(struct place_key){ .object = NO_ID,
					     .kind = PLACE_HEAP + random_below(&run->seed, 2) });
	if (weight)
		event__latency(event, data.code_row)->buckets[data.latency]++;
	event->verdicts[placed ? VERDICT_EXACT : VERDICT_OVERWRITTEN] += !kernel;
	event->expected++;
	event->lost_addresses += !placed;
	if (!placed) {
		event__add_unknown_data(event, data.code_row, &totals);
		return;
	}
	event__add_data(event, data, &totals);
	reservoir__offer(&event->reservoir,
			 &(struct access){ .code_row = data.code_row,
					   .place = data.place,
					   .priority = random_below(&run->seed, UINT32_MAX) });
}

/* A second with samples on 4 instructions from `offset` on, a tenth as many others, and losses. */
static void add_second(struct run *run, u32 pid, u64 offset, u32 samples)
{
	struct profile *window = new_window(run);
	struct event *event = window->events.items[0];
	u32 context = add_process(window, pid), few = samples / 10;

	for (u32 i = 0; i < samples; i++)
		add_sample(run, window, context, offset + i % 4);
	if (few) {
		event__add_other(event, (struct other_row_key){ .context = context },
				 &(struct totals){ .samples = few, .period = (u64)few * PERIOD });
		event__add_block(event,
				 &(struct block_row){ { 0, NO_ID, context }, few, 7ULL * few });
	}
	event->verdicts[VERDICT_RETURN] = few / 2;
	event->verdicts[VERDICT_NO_ACCESS] = few - few / 2;
	event->lost[LOSS_RING_FULL] = few;
	event->expected += 2ULL * few;
	decay__add(&run->decay, window);
}

static u64 sum_of(const u64 *counts, size_t len)
{
	return len ? counts[0] + sum_of(counts + 1, len - 1) : 0;
}

static void assert_code_row_is_sound(const struct event *event, u32 id)
{
	const struct code_row *code = event__code_row(event, id);
	struct latency rest =
		code->latency ? event->latencies.items[code->latency - 1] : (struct latency){};
	struct totals sum = {};
	u64 placed = 0, accesses = 0;

	assert_true(code->totals.samples > 0);
	assert_int_equal(code->totals.period, code->totals.samples * PERIOD);
	assert_int_equal(sum_of(rest.buckets, LATENCY_BUCKETS), code->totals.weighed);
	table_for_each(struct data_row, row, &event->data_rows) {
		if (row->key.code_row != id)
			continue;
		assert_true(row->totals.samples >= MAX(row->totals.weighed, 1));
		assert_in_range(row->totals.weight, row->totals.weighed, 300 * row->totals.weighed);
		totals__add(&sum, &row->totals);
		placed += row->key.place == UNKNOWN_PLACE ? 0 : row->totals.samples;
		if (row->key.latency) {
			assert_true(rest.buckets[row->key.latency] >= row->totals.weighed);
			rest.buckets[row->key.latency] -= row->totals.weighed;
		}
	}
	assert_memory_equal(&sum, &code->totals, sizeof(sum));
	vec_for_each(access, &event->reservoir.accesses)
		accesses += access->code_row == id;
	assert_in_range(accesses, event->reservoir.limit == UINT32_MAX ? placed : 0, placed);
}

static void assert_sound(const struct event *event)
{
	u64 user = event__row_totals(event).samples -
		   event__flagged_totals(event, CODE_KERNEL).samples;
	u64 unplaced = 0;

	for (u32 id = 0; id < event->code_rows.len; id++)
		assert_code_row_is_sound(event, id);
	table_for_each(struct data_row, row, &event->data_rows)
		unplaced += row->key.place == UNKNOWN_PLACE ? row->totals.samples : 0;
	table_for_each(struct block_row, row, &event->block_rows)
		assert_true(row->records && row->cycles == 7 * row->records);
	assert_int_equal(event->lost_addresses, unplaced);
	assert_int_equal(sum_of(event->verdicts, VERDICT_NO_ACCESS), user);
	assert_int_equal(sum_of(event->verdicts, VERDICT_COUNT),
			 user + event__other_totals(event).samples);
	assert_int_equal(event->expected, event__all_totals(event).samples + event__lost(event));
}

static const struct event *show(struct run *run)
{
	decay__show(&run->decay);
	assert_int_equal(run->profile->events.len, 1);
	return run->profile->events.items[0];
}

static u64 samples_at(const struct run *run, u64 offset)
{
	u64 sum = 0;

	table_for_each(struct code_row, row, &run->profile->events.items[0]->code_rows) {
		if (profile__location(run->profile, row->key.location)->key.offset - offset < 4)
			sum += row->totals.samples;
	}
	return sum;
}

static void assert_near(double value, double wanted, double tolerance)
{
	assert_float_equal(value, wanted, (tolerance * wanted));
}

TEST(every_sum_holds_at_every_refresh)
{
	for (u64 seed = 1; seed <= 5; seed++) {
		CLEANUP(run__end) struct run run;

		run__begin(&run, seed);
		for (int second = 0; second < 36; second++) {
			u32 pid = 1 + random_below(&run.seed, 2), most = second % 9 ? 30 : 600;
			u64 offset = 4 * random_below(&run.seed, 3);

			add_second(&run, pid, offset, random_below(&run.seed, most));
			assert_sound(show(&run));
		}
	}
}

TEST(rates_stay_right)
{
	CLEANUP(run__end) struct run run;

	run__begin(&run, 1);
	for (int second = 1; second <= 40; second++) {
		const struct event *event;
		double seconds;

		add_second(&run, 1, 0, 1000);
		event = show(&run);
		seconds = (double)event__duration(event, run.profile) / NS_PER_SECOND;
		assert_near(seconds, 4 * (1 - pow(0.75, second)), 0.001);
		assert_near((double)event__row_totals(event).samples / seconds, 1000, 0.03);
		assert_near((double)event__other_totals(event).samples / seconds, 100, 0.03);
		assert_near((double)event__lost(event) / seconds, 100, 0.03);
	}
	assert_int_equal(run.profile->locations.len, 4);
	assert_int_equal(run.profile->contexts.len, 1);
	assert_int_equal(run.decay.windows.len, 30);
}

TEST(a_single_sample_survives_with_the_right_chance)
{
	u64 seed = 7, kept = 0;

	for (int i = 0; i < 10000; i++)
		kept += thin__count(1, 0.75, &seed);
	assert_near((double)kept, 7500, 0.02);
	assert_int_equal(thin__count(UINT32_MAX, 1, &seed), UINT32_MAX);
	assert_int_equal(thin__count(UINT32_MAX, 0, &seed), 0);
}

TEST(a_new_phase_leads_after_three_seconds_and_the_old_one_is_gone_after_thirty)
{
	CLEANUP(run__end) struct run run;

	run__begin(&run, 2);
	for (int second = 0; second < 20; second++)
		add_second(&run, 1, 0, 400);
	for (int second = 1; second <= 30; second++) {
		add_second(&run, 1, 100, 400);
		show(&run);
		assert_int_equal(samples_at(&run, 100) > samples_at(&run, 0), second >= 3);
	}
	assert_int_equal(samples_at(&run, 0), 0);
}

TEST(the_reservoir_recovers_from_a_burst)
{
	CLEANUP(run__end) struct run run;

	run__begin(&run, 3);
	add_second(&run, 1, 0, 20000);
	add_second(&run, 1, 100, 10);
	assert_true(show(&run)->reservoir.limit < UINT32_MAX / 2);
	assert_sound(show(&run));
	for (int second = 0; second < 29; second++)
		add_second(&run, 1, 100, 10);
	assert_int_equal(show(&run)->reservoir.limit, UINT32_MAX);
	assert_int_equal(samples_at(&run, 0), 0);
}

static void add_churn(struct run *run, u32 processes)
{
	struct profile *window = new_window(run);

	/* Each has its samples at the offset that is its pid modulo 8. */
	add_sample(run, window, add_process(window, 1), 1);
	for (u32 pid = run->now * processes; pid < (run->now + 1) * processes; pid++)
		add_sample(run, window, add_process(window, pid), pid % 8);
	decay__add(&run->decay, window);
}

static void assert_rows_have_their_processes(const struct profile *profile)
{
	table_for_each(struct code_row, row, &profile->events.items[0]->code_rows) {
		const struct context *context = profile__context(profile, row->key.context);

		assert_ptr_equal(table__find(&profile->contexts, &context->key), context);
		assert_int_equal(profile->images.items[context->key.image].pid, context->key.tid);
		assert_int_equal(profile__location(profile, row->key.location)->key.offset,
				 context->key.tid % 8);
		assert_int_equal(row->key.context == 0, context->key.tid == 1);
	}
}

TEST(processes_that_have_faded_make_room_and_a_paused_view_keeps_its_own)
{
	CLEANUP(run__end) struct run run;
	u64 paused = 0;

	run__begin(&run, 4);
	for (int second = 0; second < 100; second++) {
		add_churn(&run, 301);
		if (second < 40 || second >= 80)
			paused = event__row_totals(show(&run)).samples;
		assert_int_equal(event__row_totals(run.profile->events.items[0]).samples, paused);
		assert_rows_have_their_processes(run.profile);
	}
	assert_in_range(run.profile->contexts.len, 1, DECAY_STABLE_CONTEXTS + 301);
	assert_in_range(run.profile->images.len, 1, DECAY_STABLE_CONTEXTS + 301);
}

/* Each stack is new, and its 100 frames say which context its row has. */
static void add_deep_second(struct run *run)
{
	struct profile *window = new_window(run);
	u32 object = profile__add_object(
		window, &(struct object){ .key = { "prog", "00", 0, OBJECT_FILE } });

	for (u32 i = 0; i < 50; i++) {
		u32 pid = (u32)run->now * 50 + i, stack = 0;
		struct other_row_key key = { .context = add_process(window, pid) };

		for (u32 depth = 0; depth < 100; depth++)
			stack = profile__add_frame(
				window,
				add_location(window, object, pid >> depth % 16 & 1, 0, NULL),
				stack);
		key.stack = stack;
		event__add_other(window->events.items[0], key,
				 &(struct totals){ .samples = 1, .period = PERIOD });
	}
	decay__add(&run->decay, window);
}

static void assert_rows_have_their_stacks(const struct profile *profile)
{
	assert_true(profile->events.items[0]->other_rows.len >= 50);
	table_for_each(struct other_row, row, &profile->events.items[0]->other_rows) {
		u32 pid = profile__context(profile, row->key.context)->key.tid, depth = 100;

		for (const struct frame_key *frame = profile__frame(profile, row->key.stack); frame;
		     frame = profile__frame(profile, frame->callers))
			assert_true(profile__location(profile, frame->location)->key.offset ==
				    (pid >> --depth % 16 & 1));
		assert_int_equal(depth, 0);
	}
}

TEST(stacks_that_have_faded_make_room_and_a_paused_view_keeps_its_own)
{
	CLEANUP(run__end) struct run run;

	run__begin(&run, 4);
	for (int second = 0; second < 100; second++) {
		add_deep_second(&run);
		if (second < 40 || second >= 80)
			show(&run);
		assert_rows_have_their_stacks(run.profile);
		assert_in_range(run.profile->frames.len, 1, 4 * DECAY_SPARE_FRAMES);
	}
}

TEST(a_compact_copy_has_the_rows_and_only_what_they_need)
{
	AUTO_PROFILE *profile = made_up_profile(5), *copy = NULL;
	u32 locations = profile->locations.len;

	add_location(profile, 0, 0x9999, 0, "faded");
	copy = profile__compact_copy(profile);
	assert_int_equal(copy->locations.len, locations);
	assert_int_equal(copy->events.len, profile->events.len);
	assert_int_equal(copy->info.notes.len, profile->info.notes.len);
	for_both(struct code_row, profile->events.items[1], copy->events.items[1], code_rows, {
		const struct frame_key *caller = profile__frame(profile, x->key.stack);

		assert_same(x, y, totals);
		assert_text(profile__location(profile, x->key.location)->symbol,
			    profile__location(copy, y->key.location)->symbol);
		assert_text(profile__context(profile, x->key.context)->container.pod,
			    profile__context(copy, y->key.context)->container.pod);
		if (caller)
			assert_text(profile__location(profile, caller->location)->symbol,
				    profile__location(copy,
						      profile__frame(copy, y->key.stack)->location)
					    ->symbol);
	});
	for_both(struct data_row, profile->events.items[1], copy->events.items[1], data_rows,
		 assert_text(profile__place(profile, x->key.place)->variable,
			     profile__place(copy, y->key.place)->variable));
}

TEST(each_loss_of_a_run_is_in_one_window)
{
	static const u64 so_far[] = { 0, 5, 4, 9, 9 }, own[] = { 0, 5, 0, 4, 0 };
	CLEANUP(shares__free) struct shares shares = {};

	for (size_t i = 0; i < ARRAY_SIZE(so_far); i++) {
		AUTO_PROFILE *window = new_window(&(struct run){});
		struct event *first = window->events.items[0];
		struct event *second = event__new(window, "stores", EVENT_MEMORY);

		window->info.lost_mapping_records = first->lost[LOSS_SKIPPED] = so_far[i];
		second->lost[LOSS_SKIPPED] = second->hardware.throttles = 2 * so_far[i];
		second->expected = 100 * (i + 1);
		shares__take(&shares, window);
		assert_int_equal(window->info.lost_mapping_records, own[i]);
		assert_int_equal(event__lost(first), own[i]);
		assert_int_equal(event__lost(second), 2 * own[i]);
		assert_int_equal(second->hardware.throttles, 2 * own[i]);
		assert_int_equal(second->expected, 100);
	}
}
