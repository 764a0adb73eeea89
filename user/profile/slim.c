#include "profile/event.h"
#include "profile/podium.h"
#include "profile/slim_steps.h"
#include "profile/sums.h"

/* Most code rows need one data row, and the hottest a few more. */
#define DATA_ROWS(code_rows) ((code_rows) + (code_rows) / 2)

/* With fewer, the hottest instructions are chance, and each brings its function's code. */
#define LEAST_SAMPLES 3

struct row_counts {
	u64 code, other;	     /* as if there were no stacks */
	u64 split_code, split_other; /* what stacks add to those */
	u64 data, accesses;
};

static struct row_counts count_rows(const struct profile *profile)
{
	struct row_counts counts = {};

	vec_for_each(event, &profile->events) {
		struct row_pair bare = event__rows_without_stacks(*event);

		counts.code += bare.code;
		counts.other += bare.other;
		counts.split_code += (*event)->code_rows.len - bare.code;
		counts.split_other += (*event)->other_rows.len - bare.other;
		counts.data += (*event)->data_rows.len;
		counts.accesses += (*event)->reservoir.accesses.len;
	}
	return counts;
}

/* An event's part of what all may keep. */
static u32 part_of(u32 quota, u64 own, u64 all)
{
	return MAX(quota * own / MAX(all, 1), 1);
}

/* They get the room that code rows leave. */
static u32 access_quota(const struct quota *quota, const struct row_counts *counts)
{
	return quota->accesses + quota->code_rows - MIN(quota->code_rows, counts->code);
}

static u32 data_quota(const struct quota *quota, const struct row_counts *counts)
{
	return DATA_ROWS(quota->code_rows) + counts->split_code;
}

static bool stacks_fit(const struct quota *quota, const struct profile *profile,
		       const struct row_counts *counts)
{
	return counts->split_code + counts->split_other <=
		       (u64)STACK_ROWS_FOR_A_CODE_ROW * quota->code_rows &&
	       profile->frames.len <= FRAMES_FOR_A_CODE_ROW * quota->code_rows;
}

bool quota__holds(const struct quota *quota, const struct profile *profile)
{
	struct row_counts counts = count_rows(profile);

	return !quota->lasting && MAX(counts.code, counts.other) <= quota->code_rows &&
	       counts.data <= data_quota(quota, &counts) && stacks_fit(quota, profile, &counts) &&
	       counts.accesses <= access_quota(quota, &counts);
}

static void keep_hottest(const struct profile *profile, const struct event *event, u32 count,
			 vec_u8 *fleeting)
{
	CLEANUP(podium__free) struct podium podium = podium__new(sizeof(u32));
	AUTO_FREE u64 *samples = alloc__zeroed(profile->locations.len, sizeof(*samples));

	table_for_each(struct code_row, row, &event->code_rows) {
		u32 id = row->key.location;

		samples[id] += row->totals.samples;
		podium__add(&podium, &id, event__measure(event, &row->totals),
			    samples[id] >= LEAST_SAMPLES &&
				    !location__is_folded(profile__location(profile, id)));
	}
	podium__pick(&podium, count);
	table_for_each(struct code_row, row, &event->code_rows)
		fleeting->items[row->key.location] &= !podium__has(&podium, &row->key.location);
	table_for_each(struct block_row, row, &event->block_rows) {
		fleeting->items[row->key.end] = false;
		if (row->key.start != NO_ID)
			fleeting->items[row->key.start] = false;
	}
}

void quota__find_fleeting(const struct quota *quota, const struct profile *profile,
			  vec_u8 *fleeting)
{
	u64 rows = count_rows(profile).code;
	bool is_over = rows > quota->code_rows && slim__rows_by_process(profile) > quota->code_rows;

	vec_reserve(fleeting, profile->locations.len);
	fleeting->len = profile->locations.len;
	memset(fleeting->items, is_over, fleeting->len);
	if (!is_over)
		return;
	vec_for_each(event, &profile->events)
		keep_hottest(profile, *event,
			     part_of(quota->code_rows / 3, event__rows_without_stacks(*event).code,
				     rows),
			     fleeting);
	table_for_each(struct frame, frame, &profile->frames)
		fleeting->items[frame->key.location] = false;
}

void event__rekey_data(struct event *event, const struct data_row_key *keys)
{
	CLEANUP(table__free) struct table old = event->data_rows;

	event->data_rows = TABLE_OF(struct data_row);
	table__reserve(&event->data_rows, old.len);
	table_for_each(struct data_row, row, &old) {
		struct data_row moved = { keys[table__id(&old, row)], row->totals };

		event->coarsened |= moved.key.grain > row->key.grain;
		moved.key.address &= grain__mask(moved.key.grain);
		moved.key.offset &= grain__mask(moved.key.grain);
		event__merge_data(event, &moved);
	}
}

void event__rekey(struct event *event, const struct code_row_key *keys)
{
	AUTO_FREE struct data_row_key *data = alloc__zeroed(event->data_rows.len, sizeof(*data));
	AUTO_FREE u32 *numbers = alloc__zeroed(event->code_rows.len, sizeof(*numbers));
	struct event old = *event;

	event->code_rows = TABLE_OF(struct code_row);
	table__reserve(&event->code_rows, old.code_rows.len);
	memset(&event->latencies, 0, sizeof(event->latencies));
	for (u32 id = 0; id < old.code_rows.len; id++) {
		struct code_row row = *event__code_row(&old, id);

		row.key = keys[id];
		numbers[id] = event__merge_code_from(event, &old, &row);
	}
	for (u32 id = 0; id < event->data_rows.len; id++) {
		data[id] = ((struct data_row *)table__at(&event->data_rows, id))->key;
		data[id].code_row = numbers[data[id].code_row];
	}
	event__rekey_data(event, data);
	vec_for_each(access, &event->reservoir.accesses)
		access->code_row = numbers[access->code_row];
	table__free(&old.code_rows);
	vec_free(&old.latencies);
}

/* Without its process, an address would seem to be shared with all others of that name. */
static bool has_process(const struct profile *profile, const struct event *event, u32 code_row)
{
	u32 context = event__code_row(event, code_row)->key.context;

	return profile->images.items[profile__context(profile, context)->key.image].pid != NO_ID;
}

static void drop_stray_addresses(const struct profile *profile, struct event *event, bool lasting)
{
	AUTO_FREE struct data_row_key *keys = alloc__zeroed(event->data_rows.len, sizeof(*keys));
	typeof(event->reservoir.accesses) accesses = event->reservoir.accesses;

	for (u32 id = 0; id < event->data_rows.len; id++) {
		keys[id] = ((struct data_row *)table__at(&event->data_rows, id))->key;
		if (!has_process(profile, event, keys[id].code_row))
			keys[id].grain = GRAIN_REGION;
		else if (lasting)
			keys[id].grain = MAX(keys[id].grain, GRAIN_LINE);
	}
	event__rekey_data(event, keys);
	memset(&event->reservoir.accesses, 0, sizeof(accesses));
	vec_for_each(access, &accesses) {
		if (has_process(profile, event, access->code_row))
			reservoir__offer(&event->reservoir, access);
	}
	vec_free(&accesses);
}

static void fit_stacks(struct profile *profile, const struct quota *quota)
{
	struct row_counts counts = count_rows(profile);
	u64 all = counts.code + counts.split_code + counts.other + counts.split_other;

	if (stacks_fit(quota, profile, &counts))
		return;
	vec_for_each(event, &profile->events) {
		u32 part = part_of(quota->code_rows,
				   (u64)(*event)->code_rows.len + (*event)->other_rows.len, all);

		slim__stacks(profile, *event, STACK_ROWS_FOR_A_CODE_ROW * part,
			     FRAMES_FOR_A_CODE_ROW * part);
	}
}

void profile__slim(struct profile *profile, const struct quota *quota)
{
	CLEANUP(table__free) struct table pidless = PIDLESS_IMAGES;
	struct row_counts counts = count_rows(profile);
	bool is_over = counts.code > quota->code_rows;
	AUTO_VEC vec_u8 fleeting = {};
	u32 accesses;

	/* Whoever named a fresh window has asked already, and must get the same answer. */
	if (!quota->lasting)
		quota__find_fleeting(quota, profile, &fleeting);
	if (quota->lasting || is_over || counts.other > quota->code_rows) {
		slim__contexts(profile, quota, &pidless);
		vec_for_each(event, &profile->events)
			drop_stray_addresses(profile, *event, quota->lasting);
	}
	counts = count_rows(profile);
	if (quota->lasting)
		quota__find_fleeting(quota, profile, &fleeting);
	is_over = counts.code > quota->code_rows ||
		  (fleeting.len && memchr(fleeting.items, true, fleeting.len));
	for (size_t i = 0; is_over && i < profile->events.len; i++) {
		struct event *event = profile->events.items[i];

		slim__code(profile, event,
			   part_of(quota->code_rows, event__rows_without_stacks(event).code,
				   counts.code),
			   &fleeting, &pidless);
	}
	fit_stacks(profile, quota);
	counts = count_rows(profile);
	accesses = access_quota(quota, &counts);
	vec_for_each(event, &profile->events) {
		struct reservoir *reservoir = &(*event)->reservoir;

		if (counts.data > data_quota(quota, &counts))
			slim__data(*event, part_of(data_quota(quota, &counts),
						   (*event)->data_rows.len, counts.data));
		if (counts.accesses > accesses)
			reservoir__thin(reservoir, part_of(accesses, reservoir->accesses.len,
							   counts.accesses));
	}
}

static void own_table(struct table *table)
{
	struct table lent = *table;

	*table = (struct table){ .record_size = lent.record_size, .key_size = lent.key_size };
	table__reserve(table, lent.len);
	for (u32 id = 0; id < lent.len; id++)
		memcpy(table__intern(table, table__at(&lent, id)), table__at(&lent, id),
		       lent.record_size);
}

#define own_vec(vec)                                           \
	do {                                                   \
		typeof(*(vec)) lent_ = *(vec);                 \
                                                               \
		memset(vec, 0, sizeof(lent_));                 \
		vec_splice(vec, 0, 0, lent_.items, lent_.len); \
	} while (0)

static struct event *copy_event(const struct event *event)
{
	struct event *copy = NEW(struct event);

	*copy = *event;
	own_table(&copy->code_rows);
	own_table(&copy->data_rows);
	own_table(&copy->other_rows);
	own_table(&copy->block_rows);
	own_vec(&copy->latencies);
	own_vec(&copy->reservoir.accesses);
	own_vec(&copy->hardware.pmus);
	return copy;
}

struct profile *slim__borrow(const struct profile *profile)
{
	struct profile *copy = NEW(struct profile);

	*copy = *profile;
	strings__init(&copy->strings);
	own_table(&copy->objects);
	own_table(&copy->locations);
	own_table(&copy->contexts);
	own_table(&copy->frames);
	own_vec(&copy->images);
	own_vec(&copy->info.notes);
	own_vec(&copy->events);
	vec_for_each(event, &copy->events)
		*event = copy_event(*event);
	return copy;
}

void slim__give_back(struct profile **pointer)
{
	struct profile *copy = *pointer;

	if (!copy)
		return;
	*copy = (struct profile){ .strings = copy->strings,
				  .objects = copy->objects,
				  .locations = copy->locations,
				  .contexts = copy->contexts,
				  .frames = copy->frames,
				  .images = copy->images,
				  .info.notes = copy->info.notes,
				  .events = copy->events };
	profile__free(pointer);
}
