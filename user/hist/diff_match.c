/* Joins the rows of two runs that have the same names. */
#include <math.h>

#include "base/text.h"
#include "hist/diff_steps.h"
#include "hist/footprint.h"

#define NOTABLE_RAW_PERCENT 1.0

struct matching {
	struct diff_event *event;
	struct table names; /* record N holds row N's name for every key */
	struct identity *current;
	struct strings scratch;
	double *raw_percent; /* by key and side: the overhead of rows with no lasting name */
};

/* The periods of samples that were taken and then dropped were spent all the same. */
static double loss_factor(const struct hist *hist)
{
	const u64 *lost = hist->event->lost;
	double dropped = (double)lost[LOSS_TABLE_FULL] + (double)lost[LOSS_RING_FULL] +
			 (double)lost[LOSS_DROPPED];

	return 1 + dropped / (double)MAX(hist->all.samples, 1);
}

static struct amount amount_of(const struct hist *hist, const struct entry *entry)
{
	const struct totals *totals = &entry->totals;
	double samples = (double)totals->samples;
	double measure = (double)event__measure(hist->event, totals);
	struct amount amount = { samples, measure, 0, (double)totals->period * loss_factor(hist) };

	if (!totals->samples)
		return (struct amount){};
	amount.squares = measure * measure / samples;
	if (hist->event->kind == EVENT_MEMORY) {
		amount.squares = amount__latency_squares(
			totals, entry->partial_latency ? NULL : entry->latency);
		amount.cost *= measure / (event__weighing_samples(hist->event, totals) ?: 1);
	} else if (hist->event->weighted_period) {
		/* The trial's spread covers samples of up to the weighted period. */
		amount.squares = measure * hist__mean_period(hist) *
				 fmax(measure / samples / (double)hist->event->weighted_period, 1);
	}
	return amount;
}

static void add_entry(struct diff_row *row, enum side side, const struct hist *hist,
		      const struct entry *entry)
{
	struct amount amount = amount_of(hist, entry);
	struct entry *sum = &row->entries[side];

	amount__add(&row->amounts[side], &amount);
	totals__add(&sum->totals, &entry->totals);
	sum->overhead = hist__share(hist, &sum->totals);
	sum->inferred |= entry->inferred;
	sum->partial_latency |= entry->partial_latency;
	sum->grain = MAX(sum->grain, entry->grain);
}

static void add_latency(struct entry *sum, const struct latency *latency)
{
	if (!sum->latency)
		sum->latency = NEW(struct latency);
	latency__add(sum->latency, latency);
}

static struct diff_row empty_row(const struct diff_event *event)
{
	struct diff_row row = { .id = event->rows.len, .change = CHANGE_NONE };

	for (enum side side = 0; side < SIDES; side++)
		row.entries[side].first = (struct row){ .profile = event->sides[side].profile,
							.event = event->sides[side].event };
	return row;
}

/* Returns the number of its row. */
static u32 match_entry(struct matching *matching, enum side side, const struct hist *hist,
		       const struct entry *entry)
{
	struct diff_event *event = matching->event;
	const vec_column *keys = &event->layout.keys;
	struct diff_row *row;
	struct cell cell;
	u32 id;

	for (size_t i = 0; i < keys->len; i++) {
		stable__format(&event->diff->rename, keys->items[i], entry, &cell);
		/* The kernel's memcpy is not the program's. */
		matching->current[i] = (struct identity){
			strings__intern(&matching->scratch,
					cell.kind == CELL_UNKNOWN ? NULL : cell.text),
			{ strcmp(cell.prefix, "[k] ") == 0 },
		};
		if (stable__is_raw(keys->items[i], entry, &cell))
			matching->raw_percent[i * SIDES + side] += entry->overhead;
	}
	id = table__intern_id(&matching->names, matching->current);
	if (id == event->rows.len)
		vec_push(&event->rows, empty_row(event));
	row = &event->rows.items[id];
	if (!row->entries[side].first.code)
		row->entries[side].first = entry->first;
	add_entry(row, side, hist, entry);
	add_entry(&event->total, side, hist, entry);
	if (entry->latency && (event->layout.flags & COLUMN_PERCENTILE))
		add_latency(&row->entries[side], entry->latency);
	return id;
}

/* A row may have joined several entries, and footprints do not add up. */
static void add_footprints(struct diff_event *event, enum side side, const u32 *row_of_entry)
{
	const struct hist *hist = &event->sides[side];
	const struct access *accesses = hist->event->reservoir.accesses.items;
	CLEANUP(footprints__free)
	struct footprints footprints = footprints__empty(hist->profile, hist->event);

	for (size_t i = 0; i < hist->event->reservoir.accesses.len; i++) {
		if (hist->entry_of_access[i] != NO_ID)
			footprints__add(&footprints, row_of_entry[hist->entry_of_access[i]],
					&accesses[i]);
	}
	footprints__estimate(&footprints, SIZE_MAX);
	vec_for_each(row, &event->rows) {
		struct entry *entry = &row->entries[side];
		struct footprint footprint = footprints__at(&footprints, row->id);

		if (!footprint.bytes)
			continue;
		entry->footprint = NEW(struct footprint);
		*entry->footprint = footprint__of_row(footprint, hist->event, &entry->totals);
	}
}

static void match_entries(struct matching *matching, enum side side)
{
	const struct hist *hist = &matching->event->sides[side];
	AUTO_FREE u32 *row_of_entry = alloc__resize(NULL, hist->entries.len, sizeof(u32));

	vec_for_each(entry, &hist->entries)
		row_of_entry[entry->id] = match_entry(matching, side, hist, entry);
	if (hist->entry_of_access)
		add_footprints(matching->event, side, row_of_entry);
}

static struct totals wanted_others(const struct hist *hist, const struct view *view)
{
	struct totals sum = {};

	if (hist->event->kind == EVENT_MEMORY)
		return sum;
	table_for_each(struct other_row, row, &hist->event->other_rows) {
		struct code_row code = { .key = other_row__code_key(row) };

		if (hist__accepts(view, &(struct row){ hist->profile, hist->event, &code, NULL }))
			totals__add(&sum, &row->totals);
	}
	return sum;
}

static struct amount whole_of(const struct hist *hist)
{
	struct entry other = { .totals = wanted_others(hist, &(struct view){}) };
	struct amount whole = amount_of(hist, &other);

	vec_for_each(entry, &hist->entries) {
		struct amount amount = amount_of(hist, entry);

		amount__add(&whole, &amount);
	}
	return whole;
}

static void match_side(struct matching *matching, enum side side, struct diff_row *other)
{
	struct diff_event *event = matching->event;
	const struct diff *diff = event->diff;
	struct hist *hist = &event->sides[side];
	CLEANUP(view__free) struct view view = { .callers.wish = CALLERS_HIDDEN };
	struct entry others = {};

	vec_for_each(key, &event->layout.keys)
		vec_push(&view.sort, *key);
	/* For the histograms. */
	vec_push(&view.sort, columns__named("p50"));
	if (event->layout.flags & COLUMN_FOOTPRINT)
		vec_push(&view.sort, columns__named("footprint"));
	*hist = hist__build(hist->profile, hist->event, &view, false, 0);
	event->trial.whole[side] = whole_of(hist);
	if (view__has_filters(diff->view)) {
		hist__free(hist);
		stable__copy_filters(&view, diff->view, &diff->rename, hist->profile);
		*hist = hist__build(hist->profile, hist->event, &view, false, 0);
	}
	match_entries(matching, side);
	others.totals = wanted_others(hist, &view);
	add_entry(other, side, hist, &others);
	add_entry(&event->total, side, hist, &others);
	hist__free(hist);
}

static void note_raw_keys(struct diff *diff, const struct matching *matching)
{
	const vec_column *keys = &matching->event->layout.keys;

	for (size_t i = 0; i < keys->len; i++) {
		const double *percent = &matching->raw_percent[i * SIDES];
		double most = fmax(percent[SIDE_OLD], percent[SIDE_NEW]);

		if (most >= NOTABLE_RAW_PERCENT)
			notes__add(&diff->notes,
				   "For %.0f%% of '%s', %s is a raw address, offset or id, which "
				   "may not survive a rebuild or a new run.",
				   most, diff_event__side(matching->event, SIDE_NEW)->name,
				   keys->items[i]->name);
	}
}

void diff_event__match(struct diff *diff, struct diff_event *event)
{
	u32 key_bytes = event->layout.keys.len * sizeof(struct identity);
	AUTO_FREE struct identity *current = alloc__zeroed(key_bytes, 1);
	AUTO_FREE double *raw = alloc__zeroed(event->layout.keys.len * SIDES, sizeof(*raw));
	struct matching matching = { .event = event,
				     .names = { .record_size = key_bytes, .key_size = key_bytes },
				     .current = current,
				     .raw_percent = raw };
	struct diff_row other = event->total = empty_row(event);

	strings__init(&matching.scratch);
	for (enum side side = 0; side < SIDES; side++)
		match_side(&matching, side, &other);
	other.is_other = true;
	other.id = NO_ID;
	if (other.amounts[SIDE_OLD].samples || other.amounts[SIDE_NEW].samples)
		vec_push(&event->rows, other);
	note_raw_keys(diff, &matching);
	strings__free(&matching.scratch);
	table__free(&matching.names);
}
