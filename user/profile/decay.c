#include "profile/decay.h"

#include <math.h>

#include "profile/event.h"
#include "profile/merger.h"
#include "profile/sums.h"
#include "profile/thin.h"

typedef typeof(((struct profile *)0)->events) event_list;

struct aged_window {
	event_list events; /* their rows have the numbers of the decaying profile */
	u64 age;	   /* of its start */
	u64 start_time, clock_start;
	u64 duration, lost_mapping_records; /* thinned */
};

void decay__init(struct decay *decay, struct profile *profile, u64 seed)
{
	*decay = (struct decay){ .carrier = carrier__to(profile), .seed = hash__mix(0, seed) };
}

static void free_events(event_list *events)
{
	vec_for_each(event, events)
		event__free(*event);
	vec_free(events);
}

void decay__free(struct decay *decay)
{
	vec_for_each(window, &decay->windows)
		free_events(&window->events);
	vec_free(&decay->windows);
	profile__free(&decay->latest);
	carrier__free(&decay->carrier);
}

static void age(struct decay *decay, u64 time)
{
	double share = pow(DECAY_SURVIVAL, (double)time / NS_PER_SECOND);

	while (decay->windows.len && decay->windows.items[0].age + time > DECAY_HORIZON) {
		free_events(&decay->windows.items[0].events);
		vec_remove(&decay->windows, 0, 1);
	}
	vec_for_each(window, &decay->windows) {
		window->age += time;
		window->duration = (u64)((double)window->duration * share);
		window->lost_mapping_records =
			thin__count(window->lost_mapping_records, share, &decay->seed);
		vec_for_each(event, &window->events)
			thin__event(*event, share, &decay->seed);
	}
}

/* Processes come and go without end, and their entries must not pile up. */
static void free_unused_contexts(struct decay *decay)
{
	struct carrier *carrier = &decay->carrier;

	carrier__vacate(carrier);
	vec_for_each(event, &carrier->into->events)
		carrier__keep(carrier, *event);
	vec_for_each(window, &decay->windows) {
		vec_for_each(event, &window->events)
			carrier__keep(carrier, *event);
	}
}

/* The stack of a record is at `offset` in its key. */
static void mark_stacks(struct table *table, size_t offset, u32 *marks)
{
	for (u32 id = 0; id < table->len; id++)
		marks[*(const u32 *)((const char *)table__at(table, id) + offset)] = true;
}

/* No two stacks get one number, so the records keep theirs. */
static void renumber_stacks(struct table *table, size_t offset, u32 *numbers)
{
	struct table old = *table;

	*table = (struct table){ .record_size = old.record_size, .key_size = old.key_size };
	for (u32 id = 0; id < old.len; id++) {
		char *record = table__at(&old, id);

		*(u32 *)(record + offset) = numbers[*(u32 *)(record + offset)];
		memcpy(table__intern(table, record), record, old.record_size);
	}
	table__free(&old);
}

static void visit_stacks(struct decay *decay, void (*visit)(struct table *, size_t, u32 *),
			 u32 *by_stack)
{
	visit(&decay->carrier.into->places, offsetof(struct place, key.site), by_stack);
	vec_for_each(window, &decay->windows) {
		vec_for_each(event, &window->events) {
			visit(&(*event)->code_rows, offsetof(struct code_row, key.stack), by_stack);
			visit(&(*event)->other_rows, offsetof(struct other_row, key.stack),
			      by_stack);
		}
	}
}

/* Nor is there an end to the stacks that an interpreter has. */
static void drop_unused_frames(struct decay *decay)
{
	struct profile *profile = decay->carrier.into;
	CLEANUP(table__free) struct table old = profile->frames;
	AUTO_FREE u32 *numbers = alloc__zeroed(old.len + 1, sizeof(*numbers));

	visit_stacks(decay, mark_stacks, numbers);
	for (u32 stack = old.len; stack; stack--)
		numbers[profile__frame(profile, stack)->callers] |= numbers[stack];
	numbers[0] = 0;
	profile->frames = TABLE_OF(struct frame);
	for (u32 stack = 1; stack <= old.len; stack++) {
		const struct frame_key *frame = table__at(&old, stack - 1);

		if (numbers[stack] || stack <= decay->shown_frames)
			numbers[stack] = profile__add_frame(profile, frame->location,
							    numbers[frame->callers]);
	}
	visit_stacks(decay, renumber_stacks, numbers);
	decay->kept_frames = profile->frames.len;
}

static bool has_gained_frames(const struct decay *decay, u32 since)
{
	return decay->carrier.into->frames.len >= since + MAX(since / 2, DECAY_SPARE_FRAMES);
}

void decay__add(struct decay *decay, struct profile *window)
{
	struct profile *profile = decay->carrier.into;
	const struct capture_info *info = &window->info;
	event_list shown = profile->events;

	age(decay, info->duration);
	if (profile->contexts.len >= DECAY_STABLE_CONTEXTS)
		free_unused_contexts(decay);
	/* The view is paused, or decay__show() would have done it. */
	if (has_gained_frames(decay, MAX(decay->kept_frames, decay->shown_frames)))
		drop_unused_frames(decay);
	profile->events = (event_list){};
	carrier__carry(&decay->carrier, window);
	vec_push(&decay->windows,
		 (struct aged_window){ profile->events, info->duration, info->start_time,
				       info->clock_start, info->duration,
				       info->lost_mapping_records });
	profile->events = shown;
	free_events(&window->events);
	profile__free(&decay->latest);
	decay->latest = window;
}

static void describe(const struct decay *decay, struct profile *profile)
{
	struct capture_info *info = &profile->info;

	profile__merge_info(profile, &decay->latest->info, true);
	info->coverage = COVERAGE_WINDOW;
	info->start_time = decay->windows.items[0].start_time;
	info->clock_start = decay->windows.items[0].clock_start;
	info->duration = info->lost_mapping_records = 0;
	vec_for_each(window, &decay->windows) {
		info->duration += window->duration;
		info->lost_mapping_records += window->lost_mapping_records;
	}
	info->notes.len = 0;
	vec_for_each(note, &decay->latest->info.notes)
		profile__note(profile, "%s", *note);
	profile__note(profile,
		      "Older samples have decayed, by %.0f%% a second; so have the duration and "
		      "the losses.",
		      100 * (1 - DECAY_SURVIVAL));
}

static void sum_windows(struct decay *decay)
{
	struct profile *profile = decay->carrier.into;
	u32 count = MAX(MAX(profile->contexts.len, profile->locations.len),
			MAX(profile->frames.len + 1, profile->places.len));
	AUTO_FREE u32 *same = alloc__resize(NULL, count, sizeof(*same));

	for (u32 id = 0; id < count; id++)
		same[id] = id;
	free_events(&profile->events);
	vec_for_each(window, &decay->windows) {
		struct profile from = { .events = window->events };

		merger__join_events(
			&(struct merger){ profile, &from, same, same, same, same, same, same });
	}
}

void decay__show(struct decay *decay)
{
	struct profile *profile = decay->carrier.into;

	decay->shown_frames = 0;
	if (has_gained_frames(decay, decay->kept_frames))
		drop_unused_frames(decay);
	sum_windows(decay);
	decay->shown_frames = profile->frames.len;
	describe(decay, profile);
}
