#include "hist/grouping.h"

#include "hist/grouping_keys.h"
#include "profile/slim.h"

#define FIRST_LATENCIES 64

static u32 grouped_rows(const struct grouping *grouping)
{
	const struct event *event = grouping->hist->event;

	return grouping__is_by_data(grouping) ? event->data_rows.len : event->code_rows.len;
}

void grouping__init(struct grouping *grouping, struct hist *hist, const struct view *view,
		    const struct grouper *grouper)
{
	const struct event *event = hist->event;

	*grouping = (struct grouping){ .hist = hist, .view = view, .grouper = grouper };
	hist->has_folds = profile__has_folds(hist->profile);
	grouping__init_keys(grouping);
	grouping->code_key_of = alloc__resize(NULL, event->code_rows.len, sizeof(u32));
	grouping->total = event->code_rows.len;
	grouping->total += grouping__is_by_data(grouping) ? event->data_rows.len : 0;
	if (!grouper && view__shows_callers(view, hist->profile, event))
		hist->earlier_rows = alloc__resize(NULL, grouped_rows(grouping) + 1, sizeof(u32));
	grouping->footprints = footprints__empty(hist->profile, event);
	if (hist->layout.flags & COLUMN_FOOTPRINT) {
		hist->entry_of_access =
			alloc__resize(NULL, event->reservoir.accesses.len, sizeof(u32));
		grouping->total += event->reservoir.accesses.len;
	}
}

void grouping__free(struct grouping *grouping)
{
	grouping__free_keys(grouping);
	footprints__free(&grouping->footprints);
	free(grouping->code_key_of);
	free(grouping->entry_of);
}

void grouping__reserve(struct grouping *grouping)
{
	struct hist *hist = grouping->hist;
	u32 most = grouped_rows(grouping);

	table__reserve(&grouping->code_keys, hist->event->code_rows.len);
	vec_reserve(&hist->entries, most);
	alloc__prefer_huge(hist->entries.items, most * sizeof(struct entry));
	if (grouping__is_by_data(grouping)) {
		table__reserve(&grouping->entry_keys, most);
		grouping->entry_of = alloc__resize(NULL, most, sizeof(u32));
	}
}

/* Each block is twice the last, so that a million histograms are freed in a moment. */
static struct latency *new_latency(struct hist *hist)
{
	size_t count = (size_t)FIRST_LATENCIES << hist->latency_blocks.len;

	if (!hist->spare_latencies) {
		struct latency *block = alloc__resize(NULL, count, sizeof(*block));

		alloc__prefer_huge(block, count * sizeof(*block));
		vec_push(&hist->latency_blocks, block);
		hist->spare_latencies = count;
	}
	return memset(
		&hist->latency_blocks.items[hist->latency_blocks.len - 1][--hist->spare_latencies],
		0, sizeof(struct latency));
}

static void add_latency(struct entry *entry, const struct row *row, const struct totals *totals)
{
	entry->latency->buckets[0] += totals->samples - totals->weighed;
	if (row->data && row->data->key.latency) {
		entry->latency->buckets[row->data->key.latency] += totals->weighed;
	} else if (row->code->latency && totals->weighed == row->code->totals.weighed) {
		latency__add(entry->latency, &row->event->latencies.items[row->code->latency - 1]);
	} else {
		/* Samples with no address have no bucket of their own. */
		entry->partial_latency |= totals->weighed != 0;
	}
}

static void link_row(struct hist *hist, const struct row *row, u32 entry)
{
	u32 id = row->data ? table__id(&hist->event->data_rows, row->data)
			   : table__id(&hist->event->code_rows, row->code);

	if (entry == hist->last_rows.len)
		vec_push(&hist->last_rows, NO_ID);
	hist->earlier_rows[id] = hist->last_rows.items[entry];
	hist->last_rows.items[entry] = id;
}

/* Returns its entry's number. */
static u32 add_row(struct grouping *grouping, const struct row *row, u32 *code_key)
{
	struct hist *hist = grouping->hist;
	u32 id = grouping__intern(grouping, row, code_key);
	struct entry *entry;

	if (id == hist->entries.len)
		vec_push(&hist->entries, (struct entry){ .first = *row, .id = id });
	entry = &hist->entries.items[id];
	if (hist__has_callers(hist))
		link_row(hist, row, id);
	/* After an exec or a rename, a pid or tid goes by its latest name. */
	if (row->code->key.context > entry->first.code->key.context)
		entry->first = *row;
	totals__add(&entry->totals, row__totals(row));
	if ((hist->layout.flags & COLUMN_PERCENTILE) && row->event->has_weights) {
		entry->latency = entry->latency ?: new_latency(hist);
		add_latency(entry, row, row__totals(row));
	}
	if (row->data) {
		entry->inferred |= row->data->key.inferred;
		entry->grain = MAX(entry->grain, row->data->key.grain);
	}
	return id;
}

static void take_code_row(struct grouping *grouping, u32 id)
{
	struct hist *hist = grouping->hist;
	struct row row = hist__row(hist, id, false);
	u32 *code_key = &grouping->code_key_of[id];

	totals__add(&hist->whole, &row.code->totals);
	if (row.code->key.flags & CODE_KERNEL)
		totals__add(&hist->kernel, &row.code->totals);
	if (row.code->key.flags & CODE_MAJOR_FAULT)
		totals__add(&hist->major_faults, &row.code->totals);
	*code_key = hist__accepts(grouping->view, &row) ? NOT_YET : NO_ID;
	if (*code_key == NO_ID)
		totals__add(&hist->filtered, &row.code->totals);
	else if (!grouping__is_by_data(grouping))
		add_row(grouping, &row, code_key);
}

static void take_data_row(struct grouping *grouping, u32 id)
{
	struct row row = hist__row(grouping->hist, id, true);
	u32 *code_key = &grouping->code_key_of[row.data->key.code_row], entry = NO_ID;

	if (*code_key != NO_ID && zooms__accept(grouping->view->zooms, &row))
		entry = add_row(grouping, &row, code_key);
	else if (*code_key != NO_ID)
		totals__add(&grouping->hist->filtered, &row.data->totals);
	if (grouping->entry_of)
		grouping->entry_of[id] = entry;
}

/* An access does not say how coarse its data row is, so it goes to the finest that there is. */
static u32 entry_of_access(struct grouping *grouping, const struct access *access)
{
	u32 coarsest = grouping->hist->layout.flags & COLUMN_ADDRESS ? GRAIN_REGION : GRAIN_BYTE;
	u32 code_key = grouping->code_key_of[access->code_row], entry = NO_ID;
	struct row row = hist__row(grouping->hist, access->code_row, false);
	struct data_row data = { .key = { access->address, access->offset, access->code_row,
					  access->place, GRAIN_BYTE, access->inferred, 0 } };

	row.data = &data;
	if (code_key == NO_ID || code_key == NOT_YET || !zooms__accept(grouping->view->zooms, &row))
		return NO_ID;
	for (; entry == NO_ID && data.key.grain <= coarsest; data.key.grain++) {
		data.key.address &= grain__mask(data.key.grain);
		data.key.offset &= grain__mask(data.key.grain);
		entry = grouping__find_under(grouping, &row, code_key);
	}
	return entry;
}

static void take_access(struct grouping *grouping, u32 id)
{
	struct hist *hist = grouping->hist;
	const struct access *access = &hist->event->reservoir.accesses.items[id];
	u32 entry = hist->entry_of_access[id] = entry_of_access(grouping, access);

	if (entry != NO_ID && hist->entries.items[entry].totals.samples >= FOOTPRINT_MIN_SAMPLES)
		footprints__add(&grouping->footprints, entry, access);
}

static void give_footprints(struct grouping *grouping)
{
	struct hist *hist = grouping->hist;

	vec_reserve(&hist->footprints, grouping->footprints.groups.len);
	for (u32 i = 0; i < grouping->footprints.groups.len; i++) {
		struct entry *entry =
			&hist->entries.items[footprints__group(&grouping->footprints, i)];
		struct footprint footprint =
			footprint__of_row(footprints__at(&grouping->footprints, entry->id),
					  hist->event, &entry->totals);

		if (!footprint.bytes)
			continue;
		vec_push(&hist->footprints, footprint);
		entry->footprint = &hist->footprints.items[hist->footprints.len - 1];
	}
}

static void take_other_rows(struct grouping *grouping)
{
	struct hist *hist = grouping->hist;
	const struct table *others = &hist->event->other_rows;

	hist->other_rows = alloc__zeroed(others->len, sizeof(*hist->other_rows));
	table_for_each(struct other_row, other, others) {
		struct code_row *code = &hist->other_rows[table__id(others, other)];
		struct row row = { .profile = hist->profile, .event = hist->event, .code = code };

		code->key = other_row__code_key(other);
		code->totals = other->totals;
		if (hist__accepts(grouping->view, &row))
			add_row(grouping, &row, &(u32){ NOT_YET });
		else
			totals__add(&hist->filtered, &code->totals);
	}
}

bool grouping__step(struct grouping *grouping, size_t rows)
{
	struct hist *hist = grouping->hist;
	u32 codes = hist->event->code_rows.len;
	size_t all_rows = (size_t)codes + hist->event->data_rows.len;

	for (; rows && grouping->done < grouping->total; rows--, grouping->done++) {
		if (grouping->done < codes)
			take_code_row(grouping, grouping->done);
		else if (grouping->done < all_rows)
			take_data_row(grouping, grouping->done - codes);
		else
			take_access(grouping, grouping->done - all_rows);
	}
	if (grouping->done < grouping->total || !footprints__estimate(&grouping->footprints, rows))
		return false;
	give_footprints(grouping);
	hist->all = hist->whole;
	hist->other = event__other_totals(hist->event);
	totals__add(&hist->all, &hist->other);
	/* The other ops that IBS samples have no latency to take a share of. */
	if (hist->event->kind == EVENT_MEMORY)
		return true;
	hist->whole = hist->all;
	if (grouping->grouper)
		take_other_rows(grouping);
	return true;
}

void grouping__visit(const struct grouping *grouping, u32 entry, bool with_data,
		     void (*visit)(void *context, const struct row *row), void *context)
{
	const struct hist *hist = grouping->hist;
	bool by_data = grouping__is_by_data(grouping), data = by_data || with_data;
	u32 count = data ? hist->event->data_rows.len : hist->event->code_rows.len;

	for (u32 id = 0; id < count; id++) {
		struct row row;

		if (by_data && grouping->entry_of[id] != entry)
			continue;
		row = hist__row(hist, id, data);
		if (by_data || grouping->code_key_of[data ? row.data->key.code_row : id] == entry)
			visit(context, &row);
	}
}
