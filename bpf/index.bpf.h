/*
 * How the tables find and add entries.
 *
 * An entry is written whole and then published in a hash index with one store, which needs no
 * lock and so works in an NMI. An entry that loses its slot, to a race or to crowding, keeps its
 * counts, and its key gets a second one: user space merges equal keys anyway.
 */
#pragma once

#include "maps.bpf.h"

#define MAX_PROBES 8
#define NO_ENTRY 0xffffffffU
/* A table that is due sooner would keep waking user space, and waits for its tick. */
#define ENTRIES_WORTH_A_WAKE 512

/* Takes `count` entries, and rings when that makes the table due for a drain. */
static __always_inline __u32 claim_run(__u32 *fill, __u32 count, __u32 capacity, __u32 due_ratio)
{
	__u32 due = capacity / due_ratio, id;

	if (READ_ONCE(*fill) >= capacity)
		return NO_ENTRY;
	id = __sync_fetch_and_add(fill, count);
	if (due - id < count && (settings.continuous || due >= ENTRIES_WORTH_A_WAKE))
		ring_bell();
	return id + count <= capacity ? id : NO_ENTRY;
}

static __always_inline __u32 claim(__u32 *fill, __u32 capacity, __u32 due_ratio)
{
	return claim_run(fill, 1, capacity, due_ratio);
}

/* Finds the entry that starts with `key`. If there is none, `vacant` is the slot to give it. */
static __always_inline __u32 find(void *index, void *entries, __u32 set, __u32 capacity,
				  const void *key, int key_size, __u32 hash, __u32 *vacant)
{
	__u32 slots = capacity * INDEX_SLOTS_PER_ENTRY;

	for (__u32 i = 0; i < MAX_PROBES; i++) {
		__u64 *slot, content;
		void *entry;

		*vacant = set * slots + ((hash + i) & (slots - 1));
		slot = element(index, *vacant);
		content = slot ? READ_ONCE(*slot) : 0;
		if (!content)
			return NO_ENTRY;
		if (content >> 32 != hash)
			continue;
		entry = element(entries, set * capacity + (__u32)content - 1);
		return entry && same_words(entry, key, key_size) ? (__u32)content - 1 : NO_ENTRY;
	}
	/* A hot key with no slot would take a new entry for each sample, so it evicts another. */
	*vacant = set * slots + ((hash + bpf_get_prandom_u32() % MAX_PROBES) & (slots - 1));
	return NO_ENTRY;
}

/* The quick half of find(): most keys are in their first slot. */
static __always_inline void *peek(void *index, void *entries, __u32 set, __u32 capacity,
				  const void *key, int key_size, __u32 *id)
{
	__u32 slots = capacity * INDEX_SLOTS_PER_ENTRY, hash = hash__words(key, key_size);
	__u64 *slot = element(index, set * slots + (hash & (slots - 1)));
	__u64 content = slot ? READ_ONCE(*slot) : 0;
	void *entry;

	if (!content || content >> 32 != hash)
		return NULL;
	*id = (__u32)content - 1;
	entry = element(entries, set * capacity + *id);
	return entry && same_words(entry, key, key_size) ? entry : NULL;
}

static __always_inline void publish(void *index, __u32 vacant, __u32 hash, __u32 id)
{
	__u64 *slot = element(index, vacant);

	/* x86 keeps stores in order, and an exchange would wait for the entry's cold cache lines.
	 */
	barrier();
	if (slot)
		*(volatile __u64 *)slot = (__u64)hash << 32 | (id + 1);
}

static __always_inline struct set_fill *fill_of(__u32 set)
{
	return &control.fills[set & (MAX_SETS - 1)];
}

static __always_inline __u32 set_for(const struct sample *sample)
{
	return set__number(sample->cpu & (settings.shard_count - 1), sample->event,
			   settings.event_count, READ_ONCE(control.side) & 1);
}
