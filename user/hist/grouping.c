#include "hist/grouping.h"
#include "profile/slim.h"

#define FIRST_LATENCIES 64
/* In `code_key_of`, a row that is wanted, but whose key has not been needed yet. */
#define NOT_YET (NO_ID - 1)

struct entry_key {
	u64 code;		/* a record of `code_keys` */
	struct identity data[]; /* for the keys that need the data row; or the grouper's */
};

struct decoded {
	u64 key;		      /* data_src */
	struct identity identities[]; /* by key of the layout */
};

static bool is_by_data(const struct grouping *grouping)
{
	return grouping->hist->layout.flags & COLUMN_DATA;
}

/* If not, an entry has the number of its code key. */
static bool has_entry_keys(const struct grouping *grouping)
{
	return grouping->grouper || is_by_data(grouping);
}

void grouping__init(struct grouping *grouping, struct hist *hist, const struct view *view,
		    const struct grouper *grouper)
{
	u32 code_bytes = 0, entry_bytes = sizeof(struct entry_key);
	const struct event *event = hist->event;

	*grouping = (struct grouping){ .hist = hist, .view = view, .grouper = grouper };
	hist->has_folds = profile__has_folds(hist->profile);
	vec_for_each(key, &hist->layout.keys)
		*((*key)->flags & COLUMN_DATA ? &entry_bytes : &code_bytes) +=
			sizeof(struct identity);
	entry_bytes += grouper ? sizeof(struct identity) : 0;
	/* A table's records cannot be empty. */
	code_bytes = MAX(code_bytes, sizeof(struct identity));
	grouping->code_keys = (struct table){ .record_size = code_bytes, .key_size = code_bytes };
	grouping->entry_keys =
		(struct table){ .record_size = entry_bytes, .key_size = entry_bytes };
	grouping->accesses = TABLE_OF(struct decoded);
	grouping->accesses.record_size += hist->layout.keys.len * sizeof(struct identity);
	grouping->code_key = alloc__zeroed(code_bytes, 1);
	grouping->entry_key = alloc__zeroed(entry_bytes, 1);
	strings__init(&grouping->scratch);
	grouping->code_key_of = alloc__resize(NULL, event->code_rows.len, sizeof(u32));
	grouping->total = event->code_rows.len;
	grouping->total += is_by_data(grouping) ? event->data_rows.len : 0;
	if (!grouper && view__shows_callers(view, hist->profile, event))
		hist->earlier_rows = alloc__resize(
			NULL, (is_by_data(grouping) ? event->data_rows : event->code_rows).len + 1,
			sizeof(u32));
	grouping->footprints = footprints__empty(hist->profile, event);
	if (hist->layout.flags & COLUMN_FOOTPRINT) {
		hist->entry_of_access =
			alloc__resize(NULL, event->reservoir.accesses.len, sizeof(u32));
		grouping->total += event->reservoir.accesses.len;
	}
}

void grouping__free(struct grouping *grouping)
{
	strings__free(&grouping->scratch);
	table__free(&grouping->code_keys);
	table__free(&grouping->entry_keys);
	table__free(&grouping->accesses);
	footprints__free(&grouping->footprints);
	free(grouping->code_key);
	free(grouping->entry_key);
	free(grouping->code_key_of);
	free(grouping->entry_of);
}

void grouping__reserve(struct grouping *grouping)
{
	struct hist *hist = grouping->hist;
	u32 codes = hist->event->code_rows.len;
	u32 most = is_by_data(grouping) ? hist->event->data_rows.len : codes;

	table__reserve(&grouping->code_keys, codes);
	vec_reserve(&hist->entries, most);
	alloc__prefer_huge(hist->entries.items, most * sizeof(struct entry));
	if (is_by_data(grouping)) {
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

/* These identities take long to work out, and there are few of them. */
static const struct identity *identify_access(struct grouping *grouping, const struct row *row)
{
	const vec_column *keys = &grouping->hist->layout.keys;
	u32 known = grouping->accesses.len;
	struct decoded *access = table__intern(&grouping->accesses, &row->code->key.data_src);

	for (size_t i = 0; grouping->accesses.len > known && i < keys->len; i++) {
		if (keys->items[i]->flags & COLUMN_DATA_SRC)
			access->identities[i] = keys->items[i]->identify(row, &grouping->scratch);
	}
	return access->identities;
}

static const void *make_code_key(struct grouping *grouping, const struct row *row)
{
	const struct layout *layout = &grouping->hist->layout;
	struct identity *next = grouping->code_key;
	const struct identity *access = NULL;

	vec_for_each(key, &layout->keys) {
		if ((*key)->flags & COLUMN_DATA_SRC) {
			access = access ?: identify_access(grouping, row);
			*next++ = access[key - layout->keys.items];
		} else if (!((*key)->flags & COLUMN_DATA)) {
			*next++ = (*key)->identify(row, &grouping->scratch);
		}
	}
	return grouping->code_key;
}

static const void *make_entry_key(struct grouping *grouping, const struct row *row, u32 code_key)
{
	struct identity *next = grouping->entry_key->data;

	grouping->entry_key->code = code_key;
	if (grouping->grouper)
		*next = grouping->grouper->identify(grouping->grouper->context, row);
	vec_for_each(key, &grouping->hist->layout.keys) {
		if ((*key)->flags & COLUMN_DATA)
			*next++ = (*key)->identify(row, &grouping->scratch);
	}
	return grouping->entry_key;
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
	struct entry *entry;
	u32 id;

	if (*code_key == NOT_YET)
		*code_key = table__intern_id(&grouping->code_keys, make_code_key(grouping, row));
	id = *code_key;
	if (has_entry_keys(grouping))
		id = table__intern_id(&grouping->entry_keys, make_entry_key(grouping, row, id));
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
	else if (!is_by_data(grouping))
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

static u32 find_in(const struct table *table, const void *key)
{
	const void *record = table__find(table, key);

	return record ? table__id(table, record) : NO_ID;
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
		entry = find_in(&grouping->entry_keys, make_entry_key(grouping, &row, code_key));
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

		code->key.location = NO_ID;
		code->key.context = other->key.context;
		code->key.stack = other->key.stack;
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

/* Where an entry's identities are, each kind in the order of the keys. */
struct identities {
	const struct identity *code, *data;
};

static struct identities identities_of(const struct grouping *grouping, u32 entry)
{
	const struct entry_key *key;

	if (!has_entry_keys(grouping))
		return (struct identities){ table__at(&grouping->code_keys, entry), NULL };
	key = table__at(&grouping->entry_keys, entry);
	return (struct identities){ table__at(&grouping->code_keys, key->code), key->data };
}

static const struct identity *next_identity(struct identities *from, const struct column *key)
{
	return key->flags & COLUMN_DATA ? from->data++ : from->code++;
}

const struct identity *grouping__identity(const struct grouping *grouping, u32 entry, size_t index)
{
	const struct column **keys = grouping->hist->layout.keys.items;
	struct identities identities = identities_of(grouping, entry);

	for (size_t i = 0; i < index; i++)
		next_identity(&identities, keys[i]);
	return next_identity(&identities, keys[index]);
}

static int compare_keys(const struct grouping *grouping, u32 a, u32 b)
{
	struct identities left = identities_of(grouping, a), right = identities_of(grouping, b);
	const vec_column *keys = &grouping->hist->layout.keys;
	int order = grouping->grouper ? identity__compare(left.data, right.data) : 0;

	for (size_t i = 0; !order && i < keys->len; i++)
		order = identity__compare(next_identity(&left, keys->items[i]),
					  next_identity(&right, keys->items[i]));
	return order;
}

int grouping__compare(const struct grouping *grouping, const struct entry *a, const struct entry *b)
{
	const vec_column *fields = &grouping->hist->layout.order;
	int order = 0;

	for (size_t i = 0; !order && i < fields->len; i++)
		order = fields->items[i]->compare(b, a);
	order = order
			?: COMPARE(hist__standing(grouping->hist, b),
				   hist__standing(grouping->hist, a));
	return order ?: compare_keys(grouping, a->id, b->id);
}

u32 grouping__find(struct grouping *grouping, const struct row *row)
{
	u32 id = find_in(&grouping->code_keys, make_code_key(grouping, row));

	if (id == NO_ID || !has_entry_keys(grouping))
		return id;
	if (!row->data && grouping->entry_keys.key_size > sizeof(struct entry_key))
		return NO_ID;
	return find_in(&grouping->entry_keys, make_entry_key(grouping, row, id));
}

void grouping__visit(const struct grouping *grouping, u32 entry, bool with_data,
		     void (*visit)(void *context, const struct row *row), void *context)
{
	const struct hist *hist = grouping->hist;
	bool by_data = is_by_data(grouping), data = by_data || with_data;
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
