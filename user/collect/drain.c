#include "collect/drain.h"

#include "arch/arch.h"
#include "base/units.h"
#include "collect/blocks.h"
#include "profile/event.h"

/* Once the profile itself has no room for more addresses, the kernel need not keep them. */
#define REDUCED_BYTE_QUOTA 256

/* A code entry, resolved. */
struct code_target {
	struct space *space;
	u32 row; /* NO_ID if its samples are at no access */
	bool kernel;
	struct totals unplaced; /* what its data entries have not accounted for yet */
};

static struct event *event_at(const struct drain *drain, u32 index)
{
	return drain->resolver->profile->events.items[index];
}

void drain__publish_limits(struct drain *drain)
{
	struct control *control = drain->programs->control;
	u32 quota = drain->programs->config.settings.data_capacity / 2;
	bool is_coarsened = false;

	for (u32 i = 0; i < drain->programs->config.settings.event_count; i++) {
		const struct event *event = event_at(drain, i);

		control->byte_quota[i] = event->coarsened ? MIN(quota, REDUCED_BYTE_QUOTA) : quota;
		control->priority_limit[i] = event->reservoir.limit;
		is_coarsened |= event->coarsened;
	}
	/* A new window starts with bytes again. */
	if (drain->has_hints && !is_coarsened)
		memset(control->grain_hints, 0, sizeof(control->grain_hints));
	drain->has_hints &= is_coarsened;
}

void drain__init(struct drain *drain, struct programs *programs, struct resolver *resolver,
		 struct kallsyms *kallsyms)
{
	*drain = (struct drain){ .programs = programs,
				 .resolver = resolver,
				 .kallsyms = kallsyms,
				 .extents.lists = programs->extents,
				 .random = clock__now() };
	recipes__init(&drain->recipes, programs, resolver);
	stack_drain__init(&drain->stacks, programs, resolver, kallsyms);
	drain__publish_limits(drain);
}

void drain__free(struct drain *drain)
{
	recipes__free(&drain->recipes);
	stack_drain__free(&drain->stacks);
}

static u32 locate(struct drain *drain, const struct event *event, struct space *space,
		  const struct code_key *key, struct time_range times)
{
	struct profile *profile = drain->resolver->profile;
	bool kernel = key->flags & CODE_KERNEL;
	struct code_site site = recipes__site(&drain->recipes, space, key, times);
	u32 id = profile__add_location(
		profile, &(struct location_key){ site.offset, site.object, key->code_version });
	struct location *location = profile__location(profile, id);

	/* Other runs ask the kernel afterwards, when memtrace's own probes are gone. */
	if (kernel && (drain->tracker || drain->programs->config.settings.stack_capacity))
		kallsyms__prefetch(drain->kallsyms);
	if (location->byte_count)
		return id;
	recipes__fill_location(&drain->recipes, location);
	if (kernel && event->kind != EVENT_STALL) {
		location->bits = 64;
		location->byte_count = programs__read_kernel(
			drain->programs, key->iaddr, location->bytes, sizeof(location->bytes));
	}
	return id;
}

static struct code_target add_code(struct drain *drain, struct event *event,
				   const struct code_key *key, const struct totals *totals,
				   struct time_range times, const struct raw_stack *stack)
{
	struct code_target target = { .row = NO_ID,
				      .kernel = key->flags & CODE_KERNEL,
				      .unplaced = *totals };
	struct code_row_key row = { .data_src = key->data_src, .flags = key->flags };

	target.space = processes__at(&drain->resolver->processes, key->pid, times.first);
	row.context = resolver__context(drain->resolver, target.space, key);
	row.stack = stack_drain__resolve(&drain->stacks, target.space, key, times, stack);
	if (!target.kernel && key->verdict < VERDICT_COUNT)
		event->verdicts[key->verdict] += totals->samples;
	if (!target.kernel && !verdict__is_access(key->verdict)) {
		event__add_other(event, (struct other_row_key){ row.context, row.stack }, totals);
		return target;
	}
	if (event->kind == EVENT_FAULTS)
		drain->flood.faults += totals->samples;
	row.location = locate(drain, event, target.space, key, times);
	target.row = event__add_code(event, &row, totals);
	return target;
}

/* `sample` is the ring's record that is being read, or NULL for an entry of a table. */
static struct datum find_datum(struct drain *drain, const struct code_target *target, u64 address,
			       u32 flags, struct time_range times, const struct sample *sample)
{
	struct datum datum = resolver__data(drain->resolver, target->space, address, flags,
					    target->kernel, times);

	if (drain->tracker)
		datum.place = tracker__place(drain->tracker, datum.place, sample);
	return datum;
}

/* An entry that spans two names has neither. The heap is all one. */
static bool has_one_name(struct drain *drain, const struct code_target *target,
			 const struct data_entry *entry, const struct datum *lowest)
{
	u32 flags = entry->key.flags;

	if (entry->high == entry->low || entry->high < lowest->extent.end || (flags & DATA_HEAP))
		return true;
	/*
	 * Where mremap has been, the records lack the bounds. But BPF keeps such an entry within
	 * one anonymous mapping, where only the start can be a .bss.
	 */
	return (flags & DATA_ANONYMOUS) &&
	       profile__place(drain->resolver->profile, lowest->place)->key.kind != PLACE_STATIC &&
	       find_datum(drain, target, entry->high, flags, entry->times, NULL).place ==
		       lowest->place;
}

static struct datum add_data(struct drain *drain, struct event *event, struct code_target *target,
			     const struct data_entry *entry, const struct sample *sample)
{
	u32 flags = entry->key.flags;
	struct datum datum = find_datum(drain, target, entry->low, flags, entry->times, sample);
	struct data_row_key key = { .address = entry->low,
				    .offset = datum.offset,
				    .code_row = target->row,
				    .place = datum.place,
				    .grain = flags & DATA_ANCHOR ? GRAIN_REGION : entry->key.grain,
				    .inferred = (flags & DATA_INFERRED) != 0,
				    .latency = entry->key.latency };

	if (!has_one_name(drain, target, entry, &datum))
		return datum;
	/* An inference that leads nowhere, as at the end of a list, was no access. */
	if (key.inferred && key.place == UNKNOWN_PLACE)
		event__add_unknown_data(event, target->row, &entry->totals);
	else
		event__add_data(event, key, &entry->totals);
	if ((flags & DATA_ANCHOR) && key.place == UNKNOWN_PLACE && !target->kernel) {
		event->verdicts[VERDICT_ANCHORED] -= entry->totals.samples;
		event->verdicts[VERDICT_OVERWRITTEN] += entry->totals.samples;
	}
	totals__subtract(&target->unplaced, &entry->totals);
	return datum;
}

static void add_access(struct event *event, const struct code_target *target,
		       const struct access_entry *entry, const struct datum *datum)
{
	struct access access = { .time = entry->time,
				 .address = entry->address,
				 .offset = datum->offset,
				 .code_row = target->row,
				 .place = datum->place,
				 .tid = entry->tid,
				 .weight = entry->weight,
				 .priority = entry->priority,
				 .cpu = entry->cpu,
				 .size = entry->size,
				 .inferred = (entry->flags & DATA_INFERRED) != 0 };

	if (!(entry->flags & DATA_ANCHOR) && !(access.inferred && access.place == UNKNOWN_PLACE))
		reservoir__offer(&event->reservoir, &access);
}

/* Makes the data rows' sums equal the code row's. */
static void add_unplaced(struct event *event, const struct code_target *target, u8 verdict)
{
	if (target->row == NO_ID || !target->unplaced.samples)
		return;
	event__add_unknown_data(event, target->row, &target->unplaced);
	if (verdict <= VERDICT_ANCHORED)
		event->lost_addresses += target->unplaced.samples;
}

static void add_sample(struct drain *drain, const struct sample *sample,
		       const struct raw_stack *stack, bool wants_extent)
{
	struct event *event = event_at(drain, sample->event);
	struct data_entry data = { .key.flags = sample->data_flags,
				   .key.latency = latency__bucket(sample->weight),
				   .totals = { 1, sample->period, sample->weight,
					       sample->weight != 0 },
				   .times = { sample->time, sample->time },
				   .low = sample->address,
				   .high = sample->address };
	struct code_key key = sample->key;
	struct code_target target;

	key.cpu = sample->cpu;
	target = add_code(drain, event, &key, &data.totals, data.times, stack);
	if (target.row != NO_ID && sample->weight)
		event__latency(event, target.row)->buckets[data.key.latency]++;
	if (target.row != NO_ID && sample->has_address) {
		struct datum datum = add_data(drain, event, &target, &data, sample);
		struct access_entry access = { .time = sample->time,
					       .address = sample->address,
					       .tid = sample->tid,
					       .weight = sample->weight,
					       .priority =
						       hash__mix(hash__mix(0, ++drain->random), 0),
					       .cpu = sample->cpu,
					       .size = sample->size,
					       .flags = sample->data_flags };

		add_access(event, &target, &access, &datum);
		if (wants_extent)
			extents__add(&drain->extents, target.space, datum.extent);
	}
	add_unplaced(event, &target, key.verdict);
}

static void add_raw_sample(struct drain *drain, const struct raw_sample *raw,
			   const struct raw_stack *stack)
{
	struct sample sample = recipes__complete(&drain->recipes, raw);

	if (drain->programs->config.settings.stack_capacity)
		sample__keep_address(&sample, &raw->registers);
	add_sample(drain, &sample, stack, false);
}

static void add_stack_record(struct drain *drain, const struct stack_record *record, size_t size)
{
	struct raw_sample raw;
	struct raw_stack stack = stack_drain__unpack(&drain->stacks, record, size, &raw);

	if (record->parts & PART_RAW_SAMPLE)
		add_raw_sample(drain, &raw, &stack);
	else
		add_sample(drain, &record->sample, &stack, true);
}

static bool has_stack(const void *record)
{
	return *(const u64 *)record == STACK_RECORD_TAG;
}

/* Of the records without a stack. */
static bool is_of_allocator(size_t size)
{
	return size != sizeof(struct sample) && size != sizeof(struct raw_sample);
}

u64 drain__record_time(const void *record, size_t size)
{
	if (has_stack(record))
		return ((const struct stack_record *)record)->sample.time;
	return is_of_allocator(size) ? ((const struct alloc_record *)record)->time
				     : ((const struct sample *)record)->time;
}

void drain__ring_record(struct drain *drain, const void *record, size_t size)
{
	/* With -g, a sample comes without a stack if every walker was busy. */
	const struct raw_stack none = { .cut = drain->programs->config.settings.stack_capacity
						       ? CUT_NO_ROOM
						       : CUT_NONE };

	if (has_stack(record))
		add_stack_record(drain, record, size);
	else if (is_of_allocator(size))
		tracker__apply(drain->tracker, record, size);
	else if (size == sizeof(struct raw_sample))
		add_raw_sample(drain, record, &none);
	else
		add_sample(drain, record, &none, true);
}

static void drain_latency(struct event *event, u32 row, const struct latency_entry *entry)
{
	struct latency *latency = event__latency(event, row);

	for (int i = 0; i < LATENCY_BUCKETS; i++)
		latency->buckets[i] += entry->buckets[i];
}

static void drain_accesses(struct drain *drain, u32 number, u32 set,
			   const struct code_target *targets)
{
	struct event *event = event_at(drain, number);
	u32 capacity = drain->programs->config.settings.access_capacity;
	const struct access_entry *entries = drain->programs->accesses + (size_t)set * capacity;
	u32 count = MIN(drain->programs->control->fills[set].accesses, capacity);

	/* Programs may have used a limit from before the last drain, but never a lower one. */
	reservoir__lower_limit(
		&event->reservoir,
		access__limit(drain->programs->control->priority_limit[number], count, capacity));
	for (const struct access_entry *entry = entries; entry < entries + count; entry++) {
		const struct code_target *target = &targets[entry->code];
		struct datum datum;

		if (entry->priority >= event->reservoir.limit)
			continue;
		datum = find_datum(drain, target, entry->address, entry->flags,
				   (struct time_range){ entry->time, entry->time }, NULL);
		add_access(event, target, entry, &datum);
	}
}

/* The rows of one instruction's stacks each have their own grain, and a hint has no stack. */
static void give_hint(struct drain *drain, const struct code_entry *entry, u8 grain)
{
	u32 hash, *hints;

	if (grain <= entry->least_grain || drain->programs->config.settings.stack_capacity)
		return;
	hash = hint__hash(&entry->key);
	hints = &drain->programs->control->grain_hints[hint__first_slot(hash)];
	if (!hint__is_for(hints[0], hash))
		hints[1] = hints[0];
	hints[0] = (hash & ~HINT_GRAIN_MASK) | grain;
	drain->has_hints = true;
}

static void drain_set(struct drain *drain, u32 number, u32 set)
{
	const struct programs *programs = drain->programs;
	const struct settings *settings = &programs->config.settings;
	size_t first_code = (size_t)set * settings->code_capacity;
	const struct code_entry *code = programs->code + first_code;
	const struct data_entry *data = programs->data + (size_t)set * settings->data_capacity;
	u32 code_count = MIN(programs->control->fills[set].code, settings->code_capacity);
	u32 data_count = MIN(programs->control->fills[set].data, settings->data_capacity);
	AUTO_FREE struct code_target *targets = alloc__zeroed(code_count, sizeof(*targets));
	struct event *event = event_at(drain, number);

	for (u32 i = 0; i < code_count; i++) {
		struct raw_stack stack = stack_drain__entry(&drain->stacks, set, code[i].key.stack);

		/* An entry stays empty when its only samples were handed up. */
		if (!code[i].totals.samples)
			continue;
		targets[i] = add_code(drain, event, &code[i].key, &code[i].totals, code[i].times,
				      &stack);
		if (code[i].totals.weight && targets[i].row != NO_ID)
			drain_latency(event, targets[i].row, &programs->latency[first_code + i]);
	}
	for (u32 i = 0; i < data_count; i++)
		add_data(drain, event, &targets[data[i].key.code], &data[i], NULL);
	drain_accesses(drain, number, set, targets);
	if (event->kind == EVENT_FAULTS)
		flood__check(&drain->flood, drain->resolver->profile, event);
	for (u32 i = 0; i < code_count; i++) {
		add_unplaced(event, &targets[i], code[i].key.verdict);
		if (code[i].totals.samples && targets[i].row != NO_ID)
			give_hint(drain, &code[i], event__code_row(event, targets[i].row)->grain);
	}
}

void drain__side(struct drain *drain, u32 side)
{
	const struct settings *settings = &drain->programs->config.settings;

	for (u32 shard = 0; shard < settings->shard_count; shard++) {
		for (u32 event = 0; event < settings->event_count; event++) {
			u32 set = set__number(shard, event, settings->event_count, side);

			drain_set(drain, event, set);
			blocks__drain(drain->programs, set, drain->resolver,
				      event_at(drain, event));
			programs__reset(drain->programs, set);
		}
	}
	drain__publish_limits(drain);
}

bool drain__is_due(const struct drain *drain)
{
	const struct settings *settings = &drain->programs->config.settings;
	const struct control *control = drain->programs->control;

	for (u32 set = control->side; set < settings__set_count(settings); set += 2) {
		const volatile struct set_fill *fill = &control->fills[set];

		if (fill->code > settings->code_capacity / DUE_CODE_RATIO ||
		    fill->data > settings->data_capacity / DUE_DATA_RATIO ||
		    fill->blocks > settings->block_capacity / DUE_CODE_RATIO ||
		    fill->stacks > settings->stack_capacity / DUE_CODE_RATIO ||
		    fill->accesses > settings->access_capacity / DUE_DATA_RATIO)
			return true;
	}
	return false;
}
