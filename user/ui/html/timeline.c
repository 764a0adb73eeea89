/* An event's samples over the windows of a daemon's store, by container. */
#include "hist/container_filter.h"
#include "ui/html/page.h"

#define MOST_BARS 180
/* As many as there are colours that everyone can tell apart. */
#define MOST_SERIES 7

struct bar {
	u64 start, end;
	u64 sampled; /* the time that its windows cover */
	/* Periods by series; the last is of all further ones. */
	u64 rows[MOST_SERIES + 1], all[MOST_SERIES + 1];
};

struct series {
	struct series_key {
		const char *name, *pod, *pod_namespace;
	} key;
	u64 period;
	u32 rank;
};

struct timeline {
	const struct page *page;
	u32 event;
	struct table series;
	vec_u32 ranked; /* the series, the largest first */
	VEC(struct bar) bars;
	u32 *bar_of_slot;
};

static void timeline__free(struct timeline *timeline)
{
	table__free(&timeline->series);
	vec_free(&timeline->ranked);
	vec_free(&timeline->bars);
	free(timeline->bar_of_slot);
}

/* NULL for a share of another event, or one that the view leaves out. */
static struct series *series_of(struct timeline *timeline, const struct slot_share *share)
{
	const vec_string *wanted = &timeline->page->view->containers;
	bool is_wanted = !wanted->len;

	vec_for_each(name, wanted)
		is_wanted |= container__is_called(&share->container, *name);
	if (!is_wanted || share->event != timeline->event)
		return NULL;
	return table__intern(&timeline->series,
			     &(struct series_key){ share->container.name, share->container.pod,
						   share->container.pod_namespace });
}

static int compare_series(const void *a, const void *b, void *table)
{
	const struct series *left = table__at(table, *(const u32 *)a);
	const struct series *right = table__at(table, *(const u32 *)b);

	return COMPARE(right->period, left->period) ?: COMPARE(left, right);
}

static void rank_series(struct timeline *timeline)
{
	vec_u32 *ranked = &timeline->ranked;

	vec_for_each(share, &timeline->page->profile->history.shares) {
		struct series *series = series_of(timeline, share);

		if (series)
			series->period += share->rows.period;
	}
	for (u32 id = 0; id < timeline->series.len; id++)
		vec_push(ranked, id);
	if (ranked->len)
		qsort_r(ranked->items, ranked->len, sizeof(u32), compare_series, &timeline->series);
	for (u32 rank = 0; rank < ranked->len; rank++)
		((struct series *)table__at(&timeline->series, ranked->items[rank]))->rank = rank;
}

/* Windows that start close together share a bar. None is split, so no sum is guessed. */
static void make_bars(struct timeline *timeline, const struct history *history)
{
	u64 span = history->slots.items[history->slots.len - 1].start_time -
		   history->slots.items->start_time;

	timeline->bar_of_slot = alloc__zeroed(history->slots.len, sizeof(u32));
	vec_reserve(&timeline->bars, MOST_BARS + 1);
	vec_for_each(slot, &history->slots) {
		struct bar *bar =
			timeline->bars.len ? &timeline->bars.items[timeline->bars.len - 1] : NULL;

		if (!bar || slot->start_time - bar->start > span / MOST_BARS) {
			vec_push(&timeline->bars, (struct bar){ .start = slot->start_time });
			bar = &timeline->bars.items[timeline->bars.len - 1];
		}
		bar->end = MAX(bar->end, slot->start_time + slot->duration);
		bar->sampled += slot->duration;
		timeline->bar_of_slot[slot - history->slots.items] = timeline->bars.len - 1;
	}
	vec_for_each(share, &history->shares) {
		const struct series *series = series_of(timeline, share);
		struct bar *bar = &timeline->bars.items[timeline->bar_of_slot[share->slot]];

		if (!series)
			continue;
		bar->rows[MIN(series->rank, MOST_SERIES)] += share->rows.period;
		bar->all[MIN(series->rank, MOST_SERIES)] +=
			share->rows.period + share->other.period;
	}
}

/* For each second: CPUs if the periods are time, and else events. */
static json_t *rates_of(const struct timeline *timeline, const struct bar *bar, const u64 *periods)
{
	const struct event *event = timeline->page->profile->events.items[timeline->event];
	double unit = event->counts_time ? 1 : NS_PER_SECOND;
	json_t *rates = json_array();

	for (u32 i = 0; i < MIN(timeline->series.len, MOST_SERIES + 1); i++)
		page__append(rates,
			     json_real(unit * (double)periods[i] / (double)MAX(bar->sampled, 1)));
	return rates;
}

static json_t *bars_of(const struct timeline *timeline)
{
	json_t *bars = json_array();

	vec_for_each(bar, &timeline->bars)
		page__append(bars, json_pack("{sI sI sf so so}", "start",
					     (json_int_t)(bar->start / NS_PER_MS), "end",
					     (json_int_t)(bar->end / NS_PER_MS), "sampled",
					     (double)bar->sampled / NS_PER_SECOND, "rows",
					     rates_of(timeline, bar, bar->rows), "all",
					     rates_of(timeline, bar, bar->all)));
	return bars;
}

static json_t *names_of(const struct timeline *timeline)
{
	json_t *names = json_array();

	for (u32 rank = 0; rank < MIN(timeline->ranked.len, MOST_SERIES); rank++) {
		const struct series *series =
			table__at(&timeline->series, timeline->ranked.items[rank]);

		page__append(names,
			     json_pack("{so so so}", "container", page__text(series->key.name),
				       "pod", page__text(series->key.pod), "namespace",
				       page__text(series->key.pod_namespace)));
	}
	return names;
}

json_t *timeline__of(const struct page *page, u32 event)
{
	CLEANUP(timeline__free)
	struct timeline timeline = { page, event, .series = TABLE_OF(struct series) };

	if (!profile__is_from_daemon(page->profile))
		return json_null();
	rank_series(&timeline);
	make_bars(&timeline, &page->profile->history);
	return json_pack("{so sI so sb}", "series", names_of(&timeline), "further_series",
			 (json_int_t)(timeline.series.len - MIN(timeline.series.len, MOST_SERIES)),
			 "bars", bars_of(&timeline), "counts_time",
			 page->profile->events.items[event]->counts_time);
}
