/* A window as Pyroscope gets it: what the daemon's own tests have no way to sample. */
#include "with_stacks.h"

#include <pprof.pb-c.h>
#include <zlib.h>

#include "base/text.h"
#include "base/units.h"
#include "export/pprof_push.h"
#include "export/pprof_stacks.h"

#define MINUTE (60 * NS_PER_SECOND)

static struct totals sum_of(const struct pprof_stacks *stacks, const struct event *event,
			    const char *container)
{
	struct totals sum = {};

	table_for_each(struct pushed_stack, stack, &stacks->stacks) {
		if (stack->key.event == event && (!container || stack->key.container))
			totals__add(&sum, &stack->totals);
	}
	return sum;
}

TEST(folding_keeps_the_sums_of_events_and_containers)
{
	AUTO_PROFILE *window = made_up_profile(1);
	CLEANUP(pprof_series__free) struct pprof_series series = { .limit = 1 };

	pprof_series__admit(&series, window);
	for (u32 limit = 0; limit < 700; limit += 23) {
		CLEANUP(pprof_stacks__free)
		struct pprof_stacks all = pprof_stacks__of(window, &series),
				    few = pprof_stacks__of(window, &series);

		pprof_stacks__fold(&few, limit);
		assert_true(few.stacks.len <= MAX(limit, limit / 2 + 20));
		vec_for_each(item, &window->events) {
			const struct event *event = *item;
			struct totals whole = event__whole(event), kept = sum_of(&few, event, NULL);
			struct totals web = sum_of(&all, event, "web");

			assert_memory_equal(&kept, &whole, sizeof(whole));
			kept = sum_of(&few, event, "web");
			assert_memory_equal(&kept, &web, sizeof(web));
		}
	}
}

TEST(a_profile_shrinks_to_fit_or_as_far_as_it_can)
{
	AUTO_PROFILE *window = made_up_profile(2);
	const struct pprof_series series = {};
	CLEANUP(pushed_profile__free)
	struct pushed_profile whole = pprof_push__encode(window, &series, MAX_PUSHED_BYTES),
			      half = pprof_push__encode(window, &series, whole.plain_size / 2),
			      least = pprof_push__encode(window, &series, 1);

	assert_int_equal(whole.folded_samples, 0);
	assert_in_range(half.plain_size, least.plain_size + 1, whole.plain_size / 2);
	assert_in_range(half.folded_samples, 1, whole.samples - 1);
	assert_int_equal(least.folded_samples, whole.samples);
	assert_int_equal(half.samples, whole.samples);
}

/* `pushed` is the only guide to its size, so that is checked too. */
static Pprof__Profile *unpack(const struct pushed_profile *pushed)
{
	AUTO_FREE u8 *plain = alloc__zeroed(pushed->plain_size, 1);
	z_stream stream = { .next_in = pushed->bytes.items,
			    .avail_in = pushed->bytes.len,
			    .next_out = plain,
			    .avail_out = pushed->plain_size };

	assert_int_equal(inflateInit2(&stream, MAX_WBITS + 16), Z_OK);
	assert_int_equal(inflate(&stream, Z_FINISH), Z_STREAM_END);
	assert_int_equal(stream.avail_out, 0);
	inflateEnd(&stream);
	return pprof__profile__unpack(NULL, pushed->plain_size, plain);
}

/* The samples of the stacks that begin so, outermost frame first. Each frame ends in ';'. */
static s64 samples_under(const Pprof__Profile *read, const char *frames)
{
	s64 sum = 0;

	for (size_t i = 0; i < read->n_sample; i++) {
		const Pprof__Sample *sample = read->sample[i];
		char text[128];
		struct writer out = writer__over(text, sizeof(text));

		for (size_t at = sample->n_location_id; at-- && out.length < strlen(frames);) {
			const Pprof__Location *location =
				read->location[sample->location_id[at] - 1];
			u64 function = location->line[location->n_line - 1]->function_id;

			writer__add(&out, "%s;",
				    read->string_table[read->function[function - 1]->name]);
		}
		sum += text__starts_with(text, frames) ? sample->value[0] : 0;
	}
	return sum;
}

static void add_access(struct event *event, u32 location, u32 stack)
{
	struct code_row_key key = { .location = location, .stack = stack };
	struct totals totals = { .samples = 1, .period = 1 };

	event__add_unknown_data(event, event__add_code(event, &key, &totals), &totals);
}

TEST(instructions_are_folded_before_callers)
{
	AUTO_PROFILE *window = profile__new();
	struct event *event = event__new(window, "stall", EVENT_STALL);
	CLEANUP(pushed_profile__free) struct pushed_profile pushed = {};
	Pprof__Profile *read;

	add_side_tables(window);
	for (u32 i = 0; i < 20000; i++)
		add_access(event, add_location(window, 0, i, 1, "f"),
			   stack_named(window, i % 4 ? "main;a" : ";b"));
	event__add_other(event, (struct other_row_key){ 0, stack_named(window, "main;work") },
			 &(struct totals){ .samples = 1, .period = 1 });
	pushed = pprof_push__encode(window, &(struct pprof_series){}, MAX_PUSHED_BYTES);
	read = unpack(&pushed);
	assert_int_equal(samples_under(read, "main;a;f;"), 15000);
	assert_int_equal(samples_under(read, "[truncated];b;f;"), 5000);
	assert_int_equal(samples_under(read, "main;a;f;[folded];"), 9000);
	assert_int_equal(samples_under(read, "main;work;[other];"), 1);
	pprof__profile__free_unpacked(read, NULL);
}

TEST(many_deep_stacks_fit_and_those_that_lose_their_callers_are_marked)
{
	AUTO_PROFILE *window = profile__new();
	struct event *event = event__new(window, "stall", EVENT_STALL);
	CLEANUP(pushed_profile__free) struct pushed_profile pushed = {};
	Pprof__Profile *read;
	u32 deep;

	add_side_tables(window);
	deep = stack_named(window, "main");
	for (int depth = 0; depth < 125; depth++)
		deep = profile__add_frame(window, 4, deep);
	for (u32 i = 0; i < 20000; i++) {
		u32 stack = profile__add_frame(window, add_location(window, 0, i, 1, "f"), deep);

		if (i % 2)
			add_access(event, 0, stack);
		else
			event__add_other(event, (struct other_row_key){ 0, stack },
					 &(struct totals){ .samples = 1, .period = 1 });
	}
	pushed = pprof_push__encode(window, &(struct pprof_series){}, MAX_PUSHED_BYTES);
	read = unpack(&pushed);
	assert_in_range(pushed.plain_size, MAX_PUSHED_BYTES / 4, MAX_PUSHED_BYTES);
	assert_in_range(samples_under(read, "main;"), 2000, 16000);
	assert_int_equal(samples_under(read, "main;") +
				 samples_under(read, "[truncated];chase;[folded];") +
				 samples_under(read, "[truncated];f;[other];[folded];"),
			 20000);
	pprof__profile__free_unpacked(read, NULL);
}

TEST(samples_and_frames_stay_within_the_limits_and_the_heaviest_whole)
{
	AUTO_PROFILE *window = profile__new();
	struct event *event = event__new(window, "faults", EVENT_FAULTS);
	CLEANUP(pushed_profile__free) struct pushed_profile pushed = {};
	Pprof__Profile *read;
	u32 deep = 0;

	add_side_tables(window);
	for (int depth = 0; depth < 1500; depth++)
		deep = profile__add_frame(window, 0, deep);
	for (u32 i = 0; i <= 16000; i++) {
		struct code_row_key key = { .location = add_location(window, 0, i, 1, "f"),
					    .stack = i == 16000 ? deep : 0 };
		struct totals totals = { .samples = i == 16000 ? 7 : 1, .period = 1 };

		event__add_unknown_data(event, event__add_code(event, &key, &totals), &totals);
	}
	pushed = pprof_push__encode(window, &(struct pprof_series){}, SIZE_MAX);
	read = unpack(&pushed);
	assert_in_range(read->n_sample, 8000, 16000);
	assert_int_equal(read->sample[0]->value[0], 7);
	assert_in_range(read->sample[0]->n_location_id, 500, 1000);
	assert_int_equal(samples_under(read, "[truncated];"), 7);
	assert_int_equal(samples_under(read, ""), 16007);
	pprof__profile__free_unpacked(read, NULL);
}

TEST(a_container_keeps_its_labels_until_it_has_long_been_silent)
{
	AUTO_PROFILE *window = made_up_profile(3);
	CLEANUP(pprof_series__free) struct pprof_series series = { .limit = 1 };
	struct container *second = &profile__context(window, 2)->container;
	struct container *first = &profile__context(window, 1)->container, web = *first;

	pprof_series__admit(&series, window);
	second->name = "db";
	window->info.start_time += 20 * MINUTE;
	pprof_series__admit(&series, window);
	*first = (struct container){};
	window->info.start_time += 14 * MINUTE;
	pprof_series__admit(&series, window);
	assert_true(pprof_series__has(&series, &web) && !pprof_series__has(&series, second));
	window->info.start_time += 2 * MINUTE;
	pprof_series__admit(&series, window);
	assert_true(!pprof_series__has(&series, &web) && pprof_series__has(&series, second));
}

TEST(a_long_window_is_not_too_old_when_it_ends)
{
	assert_int_equal(pprof_push__date((struct time_slot){ MINUTE, MINUTE }), MINUTE);
	assert_int_equal(pprof_push__date((struct time_slot){ MINUTE, 60 * MINUTE }), 31 * MINUTE);
}
