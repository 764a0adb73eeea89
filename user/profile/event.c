#include "profile/event.h"

#define RESERVOIR_CAPACITY 32768
#define FULL_RUNNING_SHARE 0.9

struct event *event__new(struct profile *profile, const char *name, enum event_kind kind)
{
	struct event *event = NEW(struct event);

	event->name = profile__string(profile, name);
	event->kind = kind;
	event->counts_time = kind == EVENT_STALL;
	event->has_weights = kind == EVENT_MEMORY;
	event->code_rows = TABLE_OF(struct code_row);
	event->data_rows = TABLE_OF(struct data_row);
	event->other_rows = TABLE_OF(struct other_row);
	event->block_rows = TABLE_OF(struct block_row);
	event->data_row_limit = DEFAULT_DATA_ROW_LIMIT;
	reservoir__init(&event->reservoir, RESERVOIR_CAPACITY);
	vec_push(&profile->events, event);
	return event;
}

void event__free_rows(struct event *event)
{
	table__free(&event->code_rows);
	table__free(&event->data_rows);
	table__free(&event->other_rows);
	table__free(&event->block_rows);
	vec_free(&event->latencies);
	reservoir__free(&event->reservoir);
}

void event__free(struct event *event)
{
	event__free_rows(event);
	vec_free(&event->hardware.pmus);
	free(event);
}

u32 event__add_code(struct event *event, const struct code_row_key *key,
		    const struct totals *totals)
{
	struct code_row *row = table__intern(&event->code_rows, key);

	event->split_by_stacks |= key->stack != 0;
	totals__add(&row->totals, totals);
	return table__id(&event->code_rows, row);
}

void event__add_block(struct event *event, const struct block_row *block)
{
	struct block_row *row = table__intern(&event->block_rows, &block->key);

	row->records += block->records;
	row->cycles += block->cycles;
}

static void insert_data(struct event *event, struct data_row_key key, const struct totals *totals)
{
	struct data_row *row;

	key.grain = MAX(key.grain, event__code_row(event, key.code_row)->grain);
	key.address &= grain__mask(key.grain);
	key.offset &= grain__mask(key.grain);
	row = table__intern(&event->data_rows, &key);
	totals__add(&row->totals, totals);
}

void event__regroup_data(struct event *event)
{
	struct table old = event->data_rows;

	event->data_rows = TABLE_OF(struct data_row);
	table_for_each(struct data_row, row, &old)
		insert_data(event, row->key, &row->totals);
	table__free(&old);
	event->coarsened = true;
}

/* Moves the instructions with the most data rows to the next grain. False if none can move. */
static bool coarsen_once(struct event *event)
{
	AUTO_FREE u32 *counts = alloc__zeroed(event->code_rows.len, sizeof(*counts));
	u32 most = 0;

	table_for_each(struct data_row, row, &event->data_rows) {
		if (row->key.grain < GRAIN_REGION && ++counts[row->key.code_row] > most)
			most++;
	}
	if (most < 2)
		return false;
	table_for_each(struct code_row, code, &event->code_rows) {
		u32 count = counts[table__id(&event->code_rows, code)];

		if (count >= 2 && count >= most / 4)
			code->grain++;
	}
	event__regroup_data(event);
	return true;
}

/* Stacks can make a code row of each sample, and no coarsening saves the data row that it needs. */
static u32 limited_data_rows(const struct event *event)
{
	u32 needed = event->split_by_stacks ? event->code_rows.len : 0;

	return event->data_rows.len - MIN(event->data_rows.len, needed);
}

void event__add_data(struct event *event, struct data_row_key key, const struct totals *totals)
{
	insert_data(event, key, totals);
	if (limited_data_rows(event) < event->data_row_limit)
		return;
	while (limited_data_rows(event) > event->data_row_limit / 2 && coarsen_once(event))
		continue;
	/* What is left are distinct instructions and places, which memory has to follow. */
	event->data_row_limit = MAX(event->data_row_limit, limited_data_rows(event) * 2);
}

void event__add_unknown_data(struct event *event, u32 code_row, const struct totals *totals)
{
	struct data_row_key key = { .code_row = code_row,
				    .place = UNKNOWN_PLACE,
				    .grain = GRAIN_REGION };

	event__add_data(event, key, totals);
}

void event__add_other(struct event *event, struct other_row_key key, const struct totals *totals)
{
	struct other_row *row = table__intern(&event->other_rows, &key);

	totals__add(&row->totals, totals);
}

struct latency *event__latency(struct event *event, u32 code_row)
{
	struct code_row *row = event__code_row(event, code_row);

	if (!row->latency) {
		vec_push(&event->latencies, (struct latency){});
		row->latency = event->latencies.len;
	}
	return &event->latencies.items[row->latency - 1];
}

bool event__counts_faults(const struct event *event)
{
	static const char *const names[] = { "faults", "page-faults", "minor-faults",
					     "major-faults" };
	size_t length = strcspn(event->name, ":/");

	array_for_each(name, names) {
		if (strlen(*name) == length && strncmp(*name, event->name, length) == 0)
			return true;
	}
	return false;
}

struct totals event__row_totals(const struct event *event)
{
	struct totals sum = {};

	table_for_each(struct code_row, row, &event->code_rows)
		totals__add(&sum, &row->totals);
	return sum;
}

struct totals event__other_totals(const struct event *event)
{
	struct totals sum = {};

	table_for_each(struct other_row, row, &event->other_rows)
		totals__add(&sum, &row->totals);
	return sum;
}

struct totals event__all_totals(const struct event *event)
{
	struct totals all = event__row_totals(event), other = event__other_totals(event);

	totals__add(&all, &other);
	return all;
}

struct totals event__whole(const struct event *event)
{
	/* The other ops that IBS samples have no latency to take a share of. */
	return event->kind == EVENT_MEMORY ? event__row_totals(event) : event__all_totals(event);
}

struct totals event__flagged_totals(const struct event *event, enum code_flag flag)
{
	struct totals sum = {};

	table_for_each(struct code_row, row, &event->code_rows) {
		if (row->key.flags & flag)
			totals__add(&sum, &row->totals);
	}
	return sum;
}

u64 event__measure(const struct event *event, const struct totals *totals)
{
	double unweighed;

	if (event->kind != EVENT_MEMORY)
		return totals->period;
	if (!event->scaled_weights)
		return totals__cost(totals);
	unweighed = (double)(totals->samples - totals->weighed) / (double)MAX(totals->samples, 1);
	return totals->weight +
	       (u64)MIN(unweighed * event__even_samples(event, totals) + 0.5, 0x1p63);
}

double event__share(const struct event *event, const struct totals *part,
		    const struct totals *whole)
{
	return 100.0 * (double)event__measure(event, part) /
	       (double)MAX(event__measure(event, whole), 1);
}

bool event__lacked_counter(const struct event *event)
{
	return !event->imported && event->hardware.running_share < FULL_RUNNING_SHARE;
}

u64 profile__samples(const struct profile *profile)
{
	u64 sum = 0;

	vec_for_each(event, &profile->events)
		sum += event__all_totals(*event).samples;
	return sum;
}

u64 event__lost(const struct event *event)
{
	u64 sum = 0;

	array_for_each(count, event->lost)
		sum += *count;
	return sum;
}

const char *loss__name(enum loss loss)
{
	static const char *const names[LOSS_COUNT] = {
		[LOSS_TABLE_FULL] = "table_full", [LOSS_RING_FULL] = "ring_full",
		[LOSS_SKIPPED] = "skipped",	  [LOSS_BYPASSED] = "bypassed",
		[LOSS_DROPPED] = "dropped",
	};

	return names[loss];
}

const char *verdict__name(enum verdict verdict)
{
	static const char *const names[VERDICT_COUNT] = {
		[VERDICT_EXACT] = "exact",
		[VERDICT_INFERRED] = "inferred",
		[VERDICT_ANCHORED] = "variable_only",
		[VERDICT_OVERWRITTEN] = "base_overwritten",
		[VERDICT_UNCERTAIN_PATH] = "uncertain_path",
		[VERDICT_UNSUPPORTED_FORM] = "unsupported_form",
		[VERDICT_NO_ACCESS] = "no_access",
		[VERDICT_BRANCH_TARGET] = "branch_target",
		[VERDICT_RETURN] = "return",
		[VERDICT_SLOW_ARITHMETIC] = "slow_arithmetic",
		[VERDICT_RESTART] = "restart",
		[VERDICT_UNDECODED] = "undecoded",
	};

	return names[verdict];
}

const char *grain__name(enum grain grain)
{
	static const char *const names[] = { "byte", "line", "page", "region" };

	return names[grain];
}

u64 latency__middle(u32 bucket)
{
	u32 shift = bucket < 4 ? 0 : bucket / 4 - 1;

	return ((u64)(bucket - shift * 4) << shift) + ((1ULL << shift) >> 1);
}

bool latency__percentile(const struct latency *latency, unsigned percent, u64 *value)
{
	unsigned __int128 total = 0, passed = 0;

	array_for_each(count, latency->buckets)
		total += *count;
	for (u32 bucket = 0; total && bucket < LATENCY_BUCKETS; bucket++) {
		passed += latency->buckets[bucket];
		if (passed * 100 >= total * percent) {
			*value = latency__middle(bucket);
			return true;
		}
	}
	return false;
}
