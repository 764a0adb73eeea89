/* The one path from a finished sample into the tables. */
#pragma once

#include "context.bpf.h"
#include "index.bpf.h"

#ifdef WITH_STACKS
#include "stack_records.bpf.h"
#include "stack_table.bpf.h"
#else
#include "no_stacks.bpf.h"
#endif

/* The cell for an address that has no known extent while the ring is full. */
#define BLIND_CELL_MASK (~((1ULL << 21) - 1))

static __always_inline bool hand_up_sample(struct sample *sample)
{
	return takes_stacks() ? hand_up_with_stack(sample, NULL) : hand_up(sample, sizeof(*sample));
}

/* For a sample that the tables can take too, if with less detail. */
static __always_inline bool hand_up_if_roomy(struct sample *sample)
{
	return !is_ring_crowded() && hand_up_sample(sample);
}

/* Stacks multiply entries, so they leave the rest of the tables to samples that gave theirs up. */
static __always_inline bool is_too_crowded_for(const struct sample *sample, __u32 set)
{
	return takes_stacks() && sample->key.stack >= FIRST_STACK_ID &&
	       (READ_ONCE(fill_of(set)->code) >= settings.code_capacity * 3 / 4 ||
		READ_ONCE(fill_of(set)->data) >= settings.data_capacity * 7 / 8);
}

/* An entry whose code key has a CPU is written by that one alone. */
static __always_inline void add_sample(struct totals *totals, struct time_range *times,
				       const struct sample *sample)
{
	times->last = sample->time;
	if (sample->key.cpu != NO_CPU) {
		totals->samples++;
		totals->period += sample->period;
	} else {
		__sync_fetch_and_add(&totals->samples, 1);
		__sync_fetch_and_add(&totals->period, sample->period);
	}
	if (sample->weight) {
		__sync_fetch_and_add(&totals->weight, sample->weight);
		__sync_fetch_and_add(&totals->weighed, 1);
	}
}

static __always_inline void add_address(struct data_entry *entry, const struct sample *sample)
{
	if (sample->address < entry->low)
		entry->low = sample->address;
	if (sample->address > entry->high)
		entry->high = sample->address;
	add_sample(&entry->totals, &entry->times, sample);
}

static __always_inline __u32 hinted_grain(const struct code_key *key)
{
	__u32 hash = hint__hash(key), *hints = &control.grain_hints[hint__first_slot(hash)];
	__u32 hint = READ_ONCE(hints[0]);

	if (!hint__is_for(hint, hash))
		hint = READ_ONCE(hints[1]);
	return hint__is_for(hint, hash) ? hint & HINT_GRAIN_MASK : GRAIN_BYTE;
}

/*
 * The functions marked __noinline are global: the verifier checks each once, on its own. That
 * keeps loading quick, and is why each tests its pointer.
 */

/* The code entry for a sample, made if need be. `roomy` is false if another table runs short. */
__noinline __u32 code_entry_for(struct sample *sample, __u32 set, int roomy)
{
	__u32 capacity = settings.code_capacity, hash, vacant, id;
	struct code_entry *entry;

	if (!sample)
		return NO_ENTRY;
	/* While there is room, each CPU gets its own entry, so that none writes another's. */
	roomy &= READ_ONCE(fill_of(set)->code) < capacity / 2;
	sample->key.cpu = roomy || settings.key_by_cpu ? sample->cpu : NO_CPU;
	if (!roomy)
		sample->key.generation = 0;

	hash = hash__words(&sample->key, sizeof(sample->key));
	id = find(&mt_code_index, &mt_code, set, capacity, &sample->key, sizeof(sample->key), hash,
		  &vacant);
	if (id != NO_ENTRY || is_too_crowded_for(sample, set))
		return id;
	id = claim(&fill_of(set)->code, capacity, DUE_CODE_RATIO);
	entry = id == NO_ENTRY ? NULL : element(&mt_code, set * capacity + id);
	if (!entry)
		return NO_ENTRY;
	*entry = (struct code_entry){ .key = sample->key,
				      .times = { sample->time, sample->time },
				      .least_grain = hinted_grain(&sample->key) };
	publish(&mt_code_index, vacant, hash, id);
	return id;
}

/* The number of the last extent in a process's list that starts at or before an address. */
__noinline __u32 search_extents(__u32 pid, __u64 address)
{
	struct extent_list *list = element(&mt_extents, pid % EXTENT_LISTS);
	__u32 at = 0;

	for (__u32 step = EXTENTS_PER_LIST / 2; list && step; step /= 2) {
		__u32 next = (at + step) & (EXTENTS_PER_LIST - 1);

		if (next < list->count && list->extents[next].start <= address)
			at = next;
	}
	return at;
}

static __always_inline struct extent listed_extent(const struct extent_list *list, __u64 number)
{
	return number < list->count ? list->extents[number & (EXTENTS_PER_LIST - 1)]
				    : (struct extent){};
}

/* The variable or mapping around the sample's address; some other if nobody has told us. */
static __always_inline struct extent find_extent(struct scratch *scratch)
{
	const struct sample *sample = &scratch->raw.sample;
	const struct extent_list *list;
	struct extent latest;

	if (sample->data_flags & DATA_HEAP)
		return scratch->raw.heap;
	/* A growing program is done with each new mapping before user space has heard of it. */
	if ((sample->data_flags & DATA_ANONYMOUS) && scratch->mapping.naming == NAMING_NONE)
		return scratch->mapping.extent;
	list = element(&mt_extents, sample->key.pid % EXTENT_LISTS);
	if (!list || list->pid != sample->key.pid)
		return (struct extent){};
	latest = listed_extent(list, scratch->extent);
	if (extent__has(&latest, sample->address))
		return latest;
	scratch->extent = search_extents(sample->key.pid, sample->address);
	return listed_extent(list, scratch->extent);
}

/* Only instructions that touch many addresses get coarser, until the table runs short. */
static __always_inline __u8 choose_grain(const struct code_entry *code, __u32 event, __u32 set)
{
	__u32 quota = control.byte_quota[event & (MAX_EVENTS - 1)];
	__u32 used = code->data_entries, least = code->least_grain;

	if (least == GRAIN_REGION ||
	    READ_ONCE(fill_of(set)->data) >= settings.data_capacity / 4 * 3)
		return GRAIN_REGION;
	if (used < quota)
		return least;
	if (used < quota + quota / 4 && least != GRAIN_PAGE)
		return GRAIN_LINE;
	return used < quota + quota / 2 ? GRAIN_PAGE : GRAIN_REGION;
}

/* Returns true if it made a new entry. With the table full, only the address is lost. */
__noinline int add_data(const struct sample *sample, const struct data_key *key, __u32 set)
{
	__u32 capacity = settings.data_capacity, hash, vacant, id;
	struct data_entry *entry;
	bool is_new;

	if (!sample || !key)
		return false;
	hash = hash__words(key, sizeof(*key));
	id = find(&mt_data_index, &mt_data, set, capacity, key, sizeof(*key), hash, &vacant);
	is_new = id == NO_ENTRY;
	if (is_new)
		id = claim(&fill_of(set)->data, capacity, DUE_DATA_RATIO);
	entry = id == NO_ENTRY ? NULL : element(&mt_data, set * capacity + id);
	if (!entry)
		return false;
	if (is_new) {
		*entry = (struct data_entry){ .key = *key,
					      .times.first = sample->time,
					      .low = sample->address,
					      .high = sample->address };
		publish(&mt_data_index, vacant, hash, id);
	}
	add_address(entry, sample);
	return is_new;
}

/* As good as random, with no call. The count tells apart samples of one time. */
static __always_inline __u32 draw_priority(const struct sample *sample, __u32 code, __u64 count)
{
	__u64 hash = hash__mix(hash__mix(0, sample->time), (__u64)code << 16 | sample->cpu);

	return hash__mix(hash__mix(hash, count), 0);
}

/* Returns the new entry, if the sample gets one. */
static __always_inline struct access_entry *offer_to_reservoir(const struct sample *sample,
							       __u32 code, __u32 set, __u64 count)
{
	__u32 capacity = settings.access_capacity, priority = draw_priority(sample, code, count),
	      id;
	__u32 limit = control.priority_limit[sample->event & (MAX_EVENTS - 1)];
	struct access_entry *entry;

	if (priority >= access__limit(limit, fill_of(set)->accesses, capacity))
		return NULL;
	id = claim(&fill_of(set)->accesses, capacity, DUE_DATA_RATIO);
	entry = id == NO_ENTRY ? NULL : element(&mt_accesses, set * capacity + id);
	if (!entry)
		return NULL;
	*entry = (struct access_entry){ .time = sample->time,
					.address = sample->address,
					.code = code,
					.tid = sample->tid,
					.weight = sample->weight,
					.priority = priority,
					.cpu = sample->cpu,
					.size = sample->size,
					.flags = sample->data_flags };
	return entry;
}

__noinline __u32 bucket_of(__u32 weight)
{
	return latency__bucket(weight);
}

static __always_inline void add_latency(__u32 bucket, __u32 position)
{
	struct latency_entry *entry = element(&mt_latency, position);

	if (entry)
		__sync_fetch_and_add(&entry->buckets[bucket & (LATENCY_BUCKETS - 1)], 1);
}

/* Counts a sample's address under its code entry. False if it was handed up instead. */
static __always_inline bool count_address(struct scratch *scratch, struct code_entry *code,
					  struct data_key *key, __u32 set)
{
	struct sample *sample = &scratch->raw.sample;
	struct known_entries *known = &scratch->entries;
	struct data_entry *entry;

	key->flags = sample->data_flags;
	key->grain = choose_grain(code, sample->event, set);
	key->address = sample->address & grain__mask(key->grain);
	if (key->grain != GRAIN_BYTE) {
		struct extent extent = find_extent(scratch);

		if (!extent__has(&extent, sample->address)) {
			if ((sample->data_flags & DATA_ANONYMOUS) &&
			    scratch->mapping.naming == NAMING_UNASKED)
				scratch->mapping.naming = NAMING_ASKED;
			if (hand_up_if_roomy(sample))
				return false;
			extent = (struct extent){ .start = sample->address & BLIND_CELL_MASK };
		}
		/* The list may be out of date, and a fault knows its mapping. */
		if ((sample->data_flags & (DATA_ANONYMOUS | DATA_FILE)) &&
		    !(sample->data_flags & DATA_HEAP) &&
		    extent.start < scratch->mapping.extent.start)
			extent.start = scratch->mapping.extent.start;
		if (key->address < extent.start)
			key->address = extent.start;
		if (key->grain == GRAIN_REGION)
			known->region = extent;
	}
	entry = peek(&mt_data_index, &mt_data, set, settings.data_capacity, key, sizeof(*key),
		     &known->data);
	if (entry) {
		add_address(entry, sample);
		known->jiffies = bpf_jiffies64();
		known->set = set;
		known->resets = fill_of(set)->resets;
		known->key = *key;
	} else {
		known->region.end = 0;
		/* A race costs only a little more of the quota. */
		if (add_data(sample, key, set))
			code->data_entries++;
	}
	if (!(sample->data_flags & DATA_ANCHOR))
		offer_to_reservoir(sample, key->code, set, code->totals.samples);
	return true;
}

/* A CPU keeps to an entry of its own, however full the table has become since it got that. */
static __always_inline __u32 own_code_entry(struct sample *sample, __u32 set)
{
	__u32 id;

	sample->key.cpu = sample->cpu;
	return peek(&mt_code_index, &mt_code, set, settings.code_capacity, &sample->key,
		    sizeof(sample->key), &id)
		       ? id
		       : code_entry_for(sample, set, true);
}

/* Counts a sample in the tables, or hands it to user space. False if neither has room. */
__noinline int aggregate(struct scratch *scratch)
{
	struct data_key key = {};
	struct code_entry *code;
	struct sample *sample;
	__u32 set, id;

	if (!scratch)
		return false;
	sample = &scratch->raw.sample;
	if (sample->has_address)
		sample__mark_heap(sample, &scratch->raw.heap);
	/* Only the ring tells whether a sample came before a free or after it. */
	if (settings.probes_allocator && sample->has_address && READ_ONCE(control.tracks_allocs) &&
	    hand_up_sample(sample))
		return true;
	if (lacks_rule() && hand_up_if_roomy(sample))
		return true;
	set = set_for(sample);
	sample->key.stack = stack_entry_for(set);
	id = sample->key.stack == NO_ENTRY ? NO_ENTRY : own_code_entry(sample, set);
	if (takes_stacks() && id == NO_ENTRY) {
		if (hand_up_if_roomy(sample))
			return true;
		sample->key.stack = CUT_NO_ROOM;
		id = code_entry_for(sample, set, true);
	}
	code = id == NO_ENTRY ? NULL : element(&mt_code, set * settings.code_capacity + id);
	if (!code)
		return hand_up_sample(sample);

	key.code = id;
	key.latency = sample->weight ? bucket_of(sample->weight) : 0;
	if (sample->has_address && !count_address(scratch, code, &key, set))
		return true;
	add_sample(&code->totals, &code->times, sample);
	if (key.latency)
		add_latency(key.latency, set * settings.code_capacity + id);
	return true;
}
