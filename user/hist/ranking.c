#include "hist/ranking.h"

#include "sample.h"

#define ENTRIES_PER_STEP 1024
#define COMPARISONS_PER_STEP 8192
/* A stretch up to this long is sorted in one step. */
#define SHORT_STRETCH 1024
#define PIVOT_CANDIDATES 64
/* The candidates that are left between a pivot and the end that is wanted. */
#define PIVOT_MARGIN 3

/* Most comparisons end with hist__standing(), so they need not fetch the entry. */
struct ranked {
	double standing;
	u32 entry;
};

void ranking__init(struct ranking *ranking, const struct grouping *grouping)
{
	size_t count = grouping->hist->entries.len;

	*ranking = (struct ranking){ .grouping = grouping, .filter = text_filter__of(grouping) };
	vec_reserve(&ranking->items, count);
	alloc__prefer_huge(ranking->items.items, count * sizeof(struct ranked));
}

void ranking__free(struct ranking *ranking)
{
	text_filter__free(&ranking->filter);
	vec_free(&ranking->items);
	vec_free(&ranking->unsorted);
}

bool ranking__collect(struct ranking *ranking)
{
	const struct hist *hist = ranking->grouping->hist;
	size_t end = MIN(ranking->offered + ENTRIES_PER_STEP, hist->entries.len);

	if (ranking->offered == end)
		return true;
	for (; ranking->offered < end; ranking->offered++) {
		struct entry *entry = &hist->entries.items[ranking->offered];

		entry->overhead = hist__share(hist, &entry->totals);
		if (!text_filter__accepts(&ranking->filter, entry)) {
			totals__add(&ranking->unmatched, &entry->totals);
		} else if (entry->overhead >= ranking->grouping->view->percent_limit) {
			totals__add(&ranking->passed, &entry->totals);
			vec_push(&ranking->items,
				 (struct ranked){ hist__standing(hist, entry), entry->id });
		}
	}
	if (end == hist->entries.len && ranking->items.len)
		vec_push(&ranking->unsorted, (struct stretch){ 0, ranking->items.len });
	return false;
}

static int compare_items(const void *left, const void *right, void *context)
{
	const struct grouping *grouping = context;
	const struct entry *entries = grouping->hist->entries.items;
	const struct ranked *a = left, *b = right;

	if (a->standing != b->standing && !grouping->hist->layout.order.len)
		return COMPARE(b->standing, a->standing);
	return grouping__compare(grouping, &entries[a->entry], &entries[b->entry])
		       ?: COMPARE(a->entry, b->entry);
}

static void sort(const struct ranking *ranking, struct ranked *items, size_t count)
{
	qsort_r(items, count, sizeof(*items), compare_items, (void *)ranking->grouping);
}

static void swap(struct ranked *a, struct ranked *b)
{
	struct ranked kept = *a;

	*a = *b;
	*b = kept;
}

/* The number of the first unsorted stretch that has some of these ranks, or NO_RANK. */
static size_t unsorted_in(const struct ranking *ranking, struct stretch wanted)
{
	size_t index = vec_partition(&ranking->unsorted, it->to <= wanted.from);

	return index < ranking->unsorted.len && ranking->unsorted.items[index].from < wanted.to
		       ? index
		       : NO_RANK;
}

bool ranking__is_settled(const struct ranking *ranking, struct stretch wanted)
{
	return unsorted_in(ranking, wanted) == NO_RANK;
}

/* Near the end where the wanted ranks are, if they are at one: then little is left to split. */
static size_t choose_pivot(const struct ranking *ranking, struct stretch stretch,
			   struct stretch wanted)
{
	size_t part = (stretch.to - stretch.from) / PIVOT_CANDIDATES, choice = PIVOT_CANDIDATES / 2;
	struct ranked *first = &ranking->items.items[stretch.from];

	for (size_t i = 0; i < PIVOT_CANDIDATES; i++)
		swap(&first[i], &first[i * part + hash__mix(stretch.to, i) % part]);
	sort(ranking, first, PIVOT_CANDIDATES);
	if (wanted.to <= stretch.from + part)
		choice = PIVOT_MARGIN;
	else if (wanted.from >= stretch.to - part)
		choice = PIVOT_CANDIDATES - 1 - PIVOT_MARGIN;
	return stretch.from + choice;
}

static void begin_split(struct ranking *ranking, struct stretch stretch, size_t pivot)
{
	swap(&ranking->items.items[pivot], &ranking->items.items[stretch.to - 1]);
	ranking->split = stretch;
	ranking->before = ranking->seen = stretch.from;
}

static void go_on_splitting(struct ranking *ranking, size_t index)
{
	struct stretch whole = ranking->split, parts[2];
	struct ranked *items = ranking->items.items, *pivot = &items[whole.to - 1];
	size_t end = MIN(ranking->seen + COMPARISONS_PER_STEP, whole.to - 1), count = 0;

	for (; ranking->seen < end; ranking->seen++) {
		if (compare_items(&items[ranking->seen], pivot, (void *)ranking->grouping) < 0)
			swap(&items[ranking->seen], &items[ranking->before++]);
	}
	if (end < whole.to - 1)
		return;
	swap(&items[ranking->before], pivot);
	if (whole.from < ranking->before)
		parts[count++] = (struct stretch){ whole.from, ranking->before };
	if (ranking->before + 1 < whole.to)
		parts[count++] = (struct stretch){ ranking->before + 1, whole.to };
	vec_splice(&ranking->unsorted, index, 1, parts, count);
	ranking->split.to = 0;
}

bool ranking__settle(struct ranking *ranking, struct stretch wanted)
{
	size_t index = unsorted_in(ranking, wanted);
	struct stretch stretch;

	if (index == NO_RANK)
		return true;
	stretch = ranking->unsorted.items[index];
	if (stretch.to - stretch.from <= SHORT_STRETCH) {
		sort(ranking, &ranking->items.items[stretch.from], stretch.to - stretch.from);
		vec_remove(&ranking->unsorted, index, 1);
		return false;
	}
	/* A split that is given up has only moved items within its stretch. */
	if (ranking->split.to != stretch.to)
		begin_split(ranking, stretch, choose_pivot(ranking, stretch, wanted));
	go_on_splitting(ranking, index);
	return false;
}

static size_t place_of(const struct ranking *ranking, u32 entry)
{
	if (ranking->split.to && ranking->items.items[ranking->split.to - 1].entry == entry)
		return ranking->split.to - 1;
	vec_for_each(item, &ranking->items) {
		if (item->entry == entry)
			return item - ranking->items.items;
	}
	return NO_RANK;
}

bool ranking__locate(struct ranking *ranking, u32 entry, size_t *rank)
{
	size_t place = *rank = place_of(ranking, entry), index;

	if (place == NO_RANK)
		return true;
	index = unsorted_in(ranking, (struct stretch){ place, place + 1 });
	if (index == NO_RANK)
		return true;
	/* A split leaves its pivot at its rank. */
	if (ranking->split.to != place + 1)
		begin_split(ranking, ranking->unsorted.items[index], place);
	go_on_splitting(ranking, index);
	return false;
}

const struct entry *ranking__at(const struct ranking *ranking, size_t rank)
{
	return &ranking->grouping->hist->entries.items[ranking->items.items[rank].entry];
}
