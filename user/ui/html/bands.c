#include "ui/html/bands.h"

#include "base/sort.h"
#include "profile/periods.h"

/* A gap splits a band if it is this wide, a part of the whole, and no accident of few samples. */
#define LEAST_GAP_BYTES (256 << 10)
#define LEAST_GAP_ONE_IN 4
#define LEAST_GAP_IN_MEAN_GAPS 8
/* However few the samples: no heap is so large, and mappings lie terabytes apart. */
#define SURE_GAP_BYTES (1ULL << 40)
#define MOST_SPLITS 12

static struct spot spot_of(const struct profile *profile, const struct event *event,
			   const struct access *access)
{
	const struct code_row *row = event__code_row(event, access->code_row);
	const struct place *place = profile__place(profile, access->place);
	struct spot spot = { .space = (u64)access->place << 32,
			     .position = access->address,
			     .weight = MAX(event__access_period(event, row), 1),
			     .access = access };

	if (place__has_offsets(place))
		spot.position = access->offset - MIN(access->offset, place->key.variable_start);
	else if (place->key.kind != PLACE_KERNEL)
		spot.space |= profile__context(profile, row->key.context)->key.image;
	return spot;
}

static void add_spots(struct bands *bands, const struct profile *profile, const struct event *event,
		      const struct view *view)
{
	vec_for_each(access, &event->reservoir.accesses) {
		struct row row = { profile, event, event__code_row(event, access->code_row), NULL };

		if ((access->address || access->place != UNKNOWN_PLACE) &&
		    hist__accepts(view, &row))
			vec_push(&bands->spots, spot_of(profile, event, access));
	}
}

static u64 gap_before(const struct spot *spot)
{
	return spot->position - spot[-1].position;
}

/* The number of spots before the gap at which to split, or 0. */
static size_t find_split(const struct spot *spots, size_t count)
{
	u64 span = spots[count - 1].position - spots->position, gap;
	size_t widest = 1;

	if (count < 2)
		return 0;
	for (size_t i = 2; i < count; i++)
		widest = gap_before(&spots[i]) > gap_before(&spots[widest]) ? i : widest;
	gap = gap_before(&spots[widest]);
	if (gap >= SURE_GAP_BYTES)
		return widest;
	return gap >= LEAST_GAP_BYTES && gap >= span / LEAST_GAP_ONE_IN &&
			       gap / LEAST_GAP_IN_MEAN_GAPS >= (span - gap) / count &&
			       count > LEAST_GAP_IN_MEAN_GAPS
		       ? widest
		       : 0;
}

/* Splits the bands that there are; returns whether any had a gap. */
static bool split_bands(struct bands *bands)
{
	size_t before = bands->list.len;

	for (size_t i = 0; i < before; i++) {
		struct band band = bands->list.items[i];
		size_t split = find_split(band.spots, band.count);

		if (!split)
			continue;
		bands->list.items[i].count = split;
		vec_push(&bands->list, (struct band){ band.spots + split, band.count - split, 0 });
	}
	return bands->list.len > before;
}

static u64 position_of(const void *spot)
{
	return ((const struct spot *)spot)->position;
}

static u64 space_of(const void *spot)
{
	return ((const struct spot *)spot)->space;
}

static int compare_bands(const void *a, const void *b)
{
	const struct band *left = a, *right = b;

	return COMPARE(right->weight, left->weight) ?: COMPARE(left->spots, right->spots);
}

struct bands bands__of(const struct profile *profile, const struct event *event,
		       const struct view *view)
{
	struct bands bands = {};

	add_spots(&bands, profile, event, view);
	vec_sort_by(&bands.spots, position_of);
	vec_sort_by(&bands.spots, space_of);
	vec_for_each(spot, &bands.spots) {
		if (!bands.list.len || spot->space != spot[-1].space)
			vec_push(&bands.list, (struct band){ .spots = spot });
		bands.list.items[bands.list.len - 1].count++;
	}
	for (int round = 0; round < MOST_SPLITS && split_bands(&bands); round++)
		continue;
	vec_for_each(band, &bands.list) {
		for (size_t i = 0; i < band->count; i++)
			band->weight += band->spots[i].weight;
		bands.weight += band->weight;
	}
	vec_sort(&bands.list, compare_bands);
	return bands;
}

void bands__free(struct bands *bands)
{
	vec_free(&bands->spots);
	vec_free(&bands->list);
}
