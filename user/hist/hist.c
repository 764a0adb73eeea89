#include "hist/hist.h"

struct grouping {
	struct hist *hist;
	const struct grouper *grouper; /* NULL to group by the layout's keys */
	size_t key_count;
	struct table identities; /* record N holds entry N's identity for every key */
	struct identity *current;
	struct strings scratch;
};

double hist__share(const struct hist *hist, const struct totals *totals)
{
	return 100.0 * (double)event__measure(hist->event, totals) /
	       (double)MAX(event__measure(hist->event, &hist->whole), 1);
}

static bool matches(const vec_string *names, const char *key, const struct row *row,
		    const char *other_name)
{
	struct cell cell;

	if (!names->len)
		return true;
	column__format(columns__named(key), &(struct entry){ .first = *row }, &cell);
	vec_for_each(name, names) {
		if ((cell.kind != CELL_UNKNOWN && strcmp(*name, cell.text) == 0) ||
		    (other_name && strcmp(*name, other_name) == 0))
			return true;
	}
	return false;
}

bool hist__accepts(const struct view *view, const struct row *row)
{
	u32 object;

	if (!matches(&view->comms, "comm", row, NULL))
		return false;
	if (row__is_other(row))
		return !view->dsos.len && !view->symbols.len;
	object = row__location(row)->key.object;
	return matches(&view->dsos, "dso", row, profile__object(row->profile, object)->path) &&
	       matches(&view->symbols, "symbol", row, NULL);
}

static void add_latency(struct entry *entry, const struct row *row, const struct totals *totals)
{
	if (!entry->latency)
		entry->latency = NEW(struct latency);
	entry->latency->buckets[0] += totals->samples - totals->weighed;
	if (row->data && row->data->key.latency) {
		entry->latency->buckets[row->data->key.latency] += totals->weighed;
	} else if (row->code->latency && totals->weighed == row->code->totals.weighed) {
		const struct latency *own = &row->event->latencies.items[row->code->latency - 1];

		for (int i = 0; i < LATENCY_BUCKETS; i++)
			entry->latency->buckets[i] += own->buckets[i];
	} else {
		/* Samples with no address have no bucket of their own. */
		entry->partial_latency |= totals->weighed != 0;
	}
}

static void add_row(struct grouping *grouping, const struct row *row, const struct totals *totals)
{
	struct hist *hist = grouping->hist;
	struct entry *entry;
	u32 id;

	if (grouping->grouper)
		*grouping->current = grouping->grouper->identify(grouping->grouper->context, row);
	for (size_t i = 0; i < hist->layout.keys.len; i++)
		grouping->current[i] =
			hist->layout.keys.items[i]->identify(row, &grouping->scratch);
	id = table__intern_id(&grouping->identities, grouping->current);
	if (id == hist->entries.len)
		vec_push(&hist->entries, (struct entry){ .first = *row, .id = id });
	entry = &hist->entries.items[id];
	/* After an exec or a rename, a pid or tid goes by its latest name. */
	if (row->code->key.context > entry->first.code->key.context)
		entry->first = *row;
	totals__add(&entry->totals, totals);
	if ((hist->layout.flags & COLUMN_PERCENTILE) && row->event->has_weights)
		add_latency(entry, row, totals);
	if (row->data) {
		entry->inferred |= row->data->key.inferred;
		entry->grain = MAX(entry->grain, row->data->key.grain);
	}
}

static void group_rows(struct grouping *grouping, const struct view *view)
{
	struct hist *hist = grouping->hist;
	const struct event *event = hist->event;
	AUTO_FREE bool *wanted = alloc__zeroed(event->code_rows.len, sizeof(*wanted));
	struct row row = { .profile = hist->profile, .event = event };
	bool by_data = hist->layout.flags & COLUMN_DATA;

	for (u32 id = 0; id < event->code_rows.len; id++) {
		row.code = event__code_row(event, id);
		wanted[id] = hist__accepts(view, &row);
		if (!wanted[id])
			totals__add(&hist->filtered, &row.code->totals);
		else if (!by_data)
			add_row(grouping, &row, &row.code->totals);
	}
	for (u32 id = 0; by_data && id < event->data_rows.len; id++) {
		row.data = table__at(&event->data_rows, id);
		row.code = event__code_row(event, row.data->key.code_row);
		if (wanted[row.data->key.code_row])
			add_row(grouping, &row, &row.data->totals);
	}
}

static void group_other_rows(struct grouping *grouping, const struct view *view)
{
	struct hist *hist = grouping->hist;
	const struct table *others = &hist->event->other_rows;

	hist->other_rows = alloc__zeroed(others->len, sizeof(*hist->other_rows));
	table_for_each(struct other_row, other, others) {
		struct code_row *code = &hist->other_rows[table__id(others, other)];
		struct row row = { .profile = hist->profile, .event = hist->event, .code = code };

		code->key.location = NO_ID;
		code->key.context = other->key.context;
		code->totals = other->totals;
		if (hist__accepts(view, &row))
			add_row(grouping, &row, &code->totals);
		else
			totals__add(&hist->filtered, &code->totals);
	}
}

static int compare_entries(const void *left, const void *right, void *context)
{
	const struct grouping *grouping = context;
	const struct entry *a = left, *b = right;
	const struct identity *a_keys = table__at(&grouping->identities, a->id);
	const struct identity *b_keys = table__at(&grouping->identities, b->id);
	const struct layout *layout = &grouping->hist->layout;
	int order = 0;

	for (size_t i = 0; !order && i < layout->order.len; i++)
		order = layout->order.items[i]->compare(b, a);
	if (!order)
		order = COMPARE(b->overhead, a->overhead);
	for (size_t i = 0; !order && i < grouping->key_count; i++)
		order = identity__compare(&a_keys[i], &b_keys[i]);
	return order;
}

static void apply_limits(struct hist *hist, u64 limit, double percent_limit)
{
	vec_for_each(entry, &hist->entries) {
		struct entry displaced = hist->entries.items[hist->shown];

		if (entry->overhead < percent_limit || (limit && hist->shown == limit)) {
			totals__add(&hist->omitted, &entry->totals);
			continue;
		}
		totals__add(&hist->listed, &entry->totals);
		hist->entries.items[hist->shown++] = *entry;
		*entry = displaced;
	}
}

static struct hist build(const struct profile *profile, const struct event *event,
			 const struct view *view, struct layout layout,
			 const struct grouper *grouper, u64 default_limit)
{
	struct hist hist = { .profile = profile,
			     .event = event,
			     .layout = layout,
			     .whole = event__row_totals(event),
			     .kernel = event__flagged_totals(event, CODE_KERNEL),
			     .other = event__other_totals(event) };
	size_t key_count = grouper ? 1 : layout.keys.len;
	u32 key_bytes = key_count * sizeof(struct identity);
	struct grouping grouping = {
		.hist = &hist,
		.grouper = grouper,
		.key_count = key_count,
		.identities = { .record_size = key_bytes, .key_size = key_bytes },
		.current = alloc__zeroed(key_bytes, 1),
	};

	hist.all = hist.whole;
	totals__add(&hist.all, &hist.other);
	/* The other ops that IBS samples have no latency to take a share of. */
	if (event->kind != EVENT_MEMORY)
		hist.whole = hist.all;
	strings__init(&grouping.scratch);
	group_rows(&grouping, view);
	if (grouper && event->kind != EVENT_MEMORY)
		group_other_rows(&grouping, view);
	vec_for_each(entry, &hist.entries)
		entry->overhead = hist__share(&hist, &entry->totals);
	if (hist.entries.len)
		qsort_r(hist.entries.items, hist.entries.len, sizeof(struct entry), compare_entries,
			&grouping);
	apply_limits(&hist, view->has_limit ? view->limit : default_limit, view->percent_limit);
	strings__free(&grouping.scratch);
	table__free(&grouping.identities);
	free(grouping.current);
	return hist;
}

struct hist hist__build(const struct profile *profile, const struct event *event,
			const struct view *view, bool for_programs, u64 default_limit)
{
	return build(profile, event, view, layout__of(view, profile, event, for_programs), NULL,
		     default_limit);
}

struct hist hist__build_with(const struct profile *profile, const struct event *event,
			     const struct view *view, const struct grouper *grouper)
{
	struct layout layout = layout__of(view, profile, event, false);

	/* Only its order is of use. */
	layout.shown.len = layout.keys.len = 0;
	layout.flags = view__flags(view) | grouper->flags;
	return build(profile, event, view, layout, grouper, 0);
}

void hist__free(struct hist *hist)
{
	vec_for_each(entry, &hist->entries)
		free(entry->latency);
	vec_free(&hist->entries);
	free(hist->other_rows);
	layout__free(&hist->layout);
}
