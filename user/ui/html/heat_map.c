/* The reservoir's accesses, counted in cells of address and time. */
#include <math.h>

#include "ui/html/bands.h"
#include "ui/html/page.h"

#define MOST_BANDS 16
#define LEAST_COLUMNS 16
#define MOST_COLUMNS 160
#define LEAST_ROWS 4
#define MOST_ROWS 64
/* With fewer accesses to each, cells would show only chance. */
#define ACCESSES_PER_CELL 1.5
#define COLUMNS_PER_ROW 3

struct axis {
	u64 start, span;
	u32 columns;
};

struct heat_cell {
	double weight;
	u32 accesses;
	u32 location; /* of one of them: that of the majority, if there is one */
	u32 lead;
};

static struct axis axis_of(const struct bands *bands)
{
	double cells = (double)bands->spots.len / ACCESSES_PER_CELL;
	u64 first = UINT64_MAX, last = 0;

	vec_for_each(spot, &bands->spots) {
		first = MIN(first, spot->access->time);
		last = MAX(last, spot->access->time);
	}
	return (struct axis){ first, last - first,
			      (u32)fmax(LEAST_COLUMNS,
					fmin(MOST_COLUMNS, sqrt(cells * COLUMNS_PER_ROW))) };
}

static u32 column_of(const struct axis *axis, const struct access *access)
{
	double part = (double)(access->time - axis->start) / (double)axis->span;

	return MIN((u32)(part * axis->columns), axis->columns - 1);
}

/* Rows are a power of two of bytes, and aligned to it, so that their addresses are round. */
static u32 row_shift_of(const struct band *band, const struct axis *axis)
{
	double wanted = (double)band->count / ACCESSES_PER_CELL / axis->columns;
	u64 most = (u64)fmax(LEAST_ROWS, fmin(MOST_ROWS, wanted));
	u64 low = band->spots->position, high = band->spots[band->count - 1].position;
	u32 shift = __builtin_ctz(sizeof(u64));

	while ((high >> shift) - (low >> shift) >= most)
		shift++;
	return shift;
}

static void add_spot(struct heat_cell *cell, const struct spot *spot, u32 location)
{
	cell->weight += spot->weight;
	cell->accesses++;
	if (!cell->lead)
		cell->location = location;
	cell->lead += cell->location == location ? 1 : -1;
}

struct plot {
	const struct page *page;
	const struct event *event;
	struct bands bands;
	struct axis axis;
	struct table locations; /* those that cells name, in the order of "instructions" */
};

static void plot__free(struct plot *plot)
{
	bands__free(&plot->bands);
	table__free(&plot->locations);
}

static double share_of(const struct plot *plot, double weight)
{
	return plot->bands.weight > 0 ? 100 * weight / plot->bands.weight : 0;
}

static json_t *cells_of(struct plot *plot, const struct band *band, u32 shift, u64 rows)
{
	u32 columns = plot->axis.columns;
	AUTO_FREE struct heat_cell *cells = alloc__zeroed(rows * columns, sizeof(*cells));
	json_t *list = json_array();

	for (const struct spot *spot = band->spots; spot < band->spots + band->count; spot++) {
		u64 row = (spot->position >> shift) - (band->spots->position >> shift);

		add_spot(&cells[row * columns + column_of(&plot->axis, spot->access)], spot,
			 event__code_row(plot->event, spot->access->code_row)->key.location);
	}
	for (u32 i = 0; i < rows * columns; i++) {
		if (cells[i].accesses)
			page__append(list, json_pack("[ifii]", i, share_of(plot, cells[i].weight),
						     cells[i].accesses,
						     table__intern_id(&plot->locations,
								      &cells[i].location)));
	}
	return list;
}

/* Whether one process, and one container, made all of a band's accesses. */
struct owners {
	bool one_process, one_container;
};

static const struct context *context_of(const struct plot *plot, const struct spot *spot)
{
	return profile__context(plot->page->profile,
				event__code_row(plot->event, spot->access->code_row)->key.context);
}

static struct owners owners_of(const struct plot *plot, const struct band *band)
{
	const struct context *first = context_of(plot, band->spots);
	struct owners owners = { true, true };

	for (size_t i = 1; i < band->count; i++) {
		const struct context *context = context_of(plot, &band->spots[i]);

		owners.one_process &= context->key.image == first->key.image;
		owners.one_container &=
			context->container.name == first->container.name &&
			context->container.pod == first->container.pod &&
			context->container.pod_namespace == first->container.pod_namespace;
	}
	return owners;
}

static void put_names(json_t *object, const struct plot *plot, const struct band *band)
{
	const struct access *access = band->spots->access;
	const struct profile *profile = plot->page->profile;
	const struct place *place = profile__place(profile, access->place);
	struct row row = { profile, plot->event, event__code_row(plot->event, access->code_row),
			   &(struct data_row){ .key.place = access->place } };
	struct owners owners = owners_of(plot, band);

	json__put(object, "variable", page__key(&row, "variable"));
	json__put(object, "alloc_site",
		  place->key.site ? page__key(&row, "alloc_site") : json_null());
	json__put(object, "has_offsets", json_boolean(place__has_offsets(place)));
	json__put(object, "comm", owners.one_process ? page__key(&row, "comm") : json_null());
	json__put(object, "pid", owners.one_process ? page__key(&row, "pid") : json_null());
	json__put(object, "container",
		  owners.one_container ? page__key(&row, "container") : json_null());
}

static json_t *band_of(struct plot *plot, const struct band *band)
{
	u32 shift = row_shift_of(band, &plot->axis);
	u64 first = band->spots->position >> shift;
	u64 rows = (band->spots[band->count - 1].position >> shift) - first + 1;
	json_t *object = json_object(), *starts = json_array();

	for (u64 row = 0; row < rows; row++)
		page__append(starts, page__address((first + row) << shift));
	put_names(object, plot, band);
	json__put(object, "share", json_real(share_of(plot, band->weight)));
	json__put_count(object, "accesses", band->count);
	json__put(object, "row_size", json_string(units__bytes(1ULL << shift).text));
	json__put(object, "rows", starts);
	json__put(object, "cells", cells_of(plot, band, shift, rows));
	return object;
}

static json_t *instructions_of(const struct plot *plot)
{
	json_t *list = json_array();

	table_for_each(u32, location, &plot->locations) {
		struct row row = { plot->page->profile, plot->event,
				   &(struct code_row){ .key.location = *location }, NULL };
		json_t *instruction = json_pack("{so}", "name", page__key(&row, "symbol_iaddr"));

		page__link_code(plot->page, instruction, *location, true);
		page__append(list, instruction);
	}
	return list;
}

static void put_axis(json_t *map, const struct plot *plot)
{
	const struct profile *profile = plot->page->profile;
	const struct capture_info *info = &profile->info;
	u64 start = plot->axis.start;
	s64 delay = info->clock_start ? (s64)(start - info->clock_start) : 0;
	bool has_dates = info->span.windows && info->clock_start;

	json__put_count(map, "columns", plot->axis.columns);
	json__put(map, "date", page__time(has_dates ? info->start_time : 0));
	json__put(map, "start", json_real((double)delay / NS_PER_SECOND));
	json__put(map, "span", json_real((double)plot->axis.span / NS_PER_SECOND));
}

static json_t *notes_of(const struct plot *plot)
{
	const struct profile *profile = plot->page->profile;
	CLEANUP(vec_string__free) vec_string notes = {};
	const struct bands *bands = &plot->bands;
	size_t inferred = 0;
	double hidden = 0;

	vec_for_each(spot, &bands->spots)
		inferred += spot->access->inferred;
	for (size_t i = MOST_BANDS; i < bands->list.len; i++)
		hidden += bands->list.items[i].weight;
	notes__add(&notes,
		   "Shares are of %zu sampled accesses that were kept with their address and time, "
		   "each weighted by its period.",
		   bands->spots.len);
	if (inferred)
		notes__add(&notes, "%zu of those addresses %s inferred.", inferred,
			   inferred == 1 ? "is" : "are");
	if (bands->list.len > MOST_BANDS)
		notes__add(&notes,
			   "Left out of this page: %zu more of these bands, with %.2f%%. --comms, "
			   "--containers and --symbols narrow the map.",
			   bands->list.len - MOST_BANDS, share_of(plot, hidden));
	if (profile->info.merged && !profile->info.clock_start)
		notes__add(
			&notes,
			"The recordings were merged, and each keeps the times of its own clock.");
	return page__sentences(&notes);
}

static const char *why_empty(const struct plot *plot)
{
	if (!event__samples_accesses(plot->event))
		return "This event has no data addresses. memtrace record and perf mem record "
		       "sample them.";
	if (!plot->bands.spots.len && plot->event->reservoir.accesses.len &&
	    view__has_filters(plot->page->view))
		return "No access with an address passes the filters.";
	if (!plot->bands.spots.len)
		return "No sample was kept with a data address. Sample for longer or at a higher "
		       "rate; perf record needs -d, and unoptimized code gives few.";
	if (!plot->axis.span)
		return "The samples have no times, or all have the same. Sample for longer; perf "
		       "record needs -T.";
	return NULL;
}

json_t *heat_map__of(const struct page *page, const struct event *event)
{
	CLEANUP(plot__free)
	struct plot plot = { page, event, bands__of(page->profile, event, &page->filters),
			     .locations = SET_OF(u32) };
	json_t *map, *bands;

	plot.axis = axis_of(&plot.bands);
	if (why_empty(&plot))
		return json_pack("{ss}", "why_empty", why_empty(&plot));
	map = json_object();
	bands = json_array();
	for (size_t i = 0; i < MIN(plot.bands.list.len, MOST_BANDS); i++)
		page__append(bands, band_of(&plot, &plot.bands.list.items[i]));
	put_axis(map, &plot);
	json__put(map, "bands", bands);
	json__put(map, "instructions", instructions_of(&plot));
	json__put(map, "notes", notes_of(&plot));
	return map;
}
