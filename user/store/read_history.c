/* What a sum of windows forgets: when each container ran, and at which periods. */
#include "profile/event.h"
#include "store/reader.h"

struct share_entry {
	struct share_key {
		u32 slot, event;
		struct container container;
	} key;
	struct totals rows, other;
};

static u32 number_of(const struct reader *reader, s64 id)
{
	return vec_partition(reader->chosen, it->id < id);
}

void reader__begin_history(struct reader *reader)
{
	AUTO_VEC vec_window sorted = windows__by_time(reader->chosen);
	typeof(reader->profile->history.slots) *slots = &reader->profile->history.slots;
	u64 first = sorted.items->start, last_part = 0;
	u64 width = (sorted.items[sorted.len - 1].start - first) / MAX_HISTORY_SLOTS + 1;

	reader->shares = TABLE_OF(struct share_entry);
	vec_reserve(&reader->slots, sorted.len);
	reader->slots.len = sorted.len;
	vec_for_each(window, &sorted) {
		u64 part = (window->start - first) / width;

		if (!slots->len || sorted.len <= MAX_HISTORY_SLOTS || part != last_part)
			vec_push(slots, (struct time_slot){ .start_time = window->start });
		last_part = part;
		slots->items[slots->len - 1].duration += window->duration;
		reader->slots.items[number_of(reader, window->id)] = slots->len - 1;
	}
}

static void add_periods(struct reader *reader, u32 event, u64 weighted_period,
			const struct totals *totals)
{
	double period = (double)totals->period, mean = totals__mean_period(totals);

	while (reader->periods.len <= event)
		vec_push(&reader->periods, (struct period_sums){});
	reader->periods.items[event].periods += period;
	reader->periods.items[event].squares += period * ((double)weighted_period ?: mean);
}

void reader__chronicle(struct reader *reader, u32 stored_event, u32 context,
		       const struct totals *totals, bool is_other)
{
	const struct stored_event *event = &reader->events.items[stored_event];
	struct share_key key = { .slot = reader->slots.items[event->window],
				 .container =
					 profile__context(reader->profile, context)->container };
	struct share_entry *share;

	while (reader->profile->events.items[key.event] != event->sum)
		key.event++;
	share = table__intern(&reader->shares, &key);
	totals__add(is_other ? &share->other : &share->rows, totals);
	add_periods(reader, key.event, event->weighted_period, totals);
}

static int compare_shares(const void *left, const void *right)
{
	const struct slot_share *a = left, *b = right;

	return COMPARE(a->slot, b->slot) ?: COMPARE(a->event, b->event);
}

static void describe_periods(const struct reader *reader, struct event *event,
			     const struct period_sums *sums)
{
	struct totals rows = event__row_totals(event);

	if (event->period || sums->periods <= 0)
		return;
	if (reader->sums_windows)
		event->weighted_period = (u64)MIN(sums->squares / sums->periods, 0x1p63);
	if (event->weighted_period)
		event->mean_period = totals__mean_period(&rows);
}

void reader__end_history(struct reader *reader)
{
	struct profile *profile = reader->profile;

	table_for_each(struct share_entry, share, &reader->shares)
		vec_push(&profile->history.shares,
			 (struct slot_share){ share->key.slot, share->key.event,
					      share->key.container, share->rows, share->other });
	vec_sort(&profile->history.shares, compare_shares);
	for (size_t i = 0; i < reader->periods.len; i++)
		describe_periods(reader, profile->events.items[i], &reader->periods.items[i]);
}
