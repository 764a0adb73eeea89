/* Merges blocks of records, each of which is a few sorted runs, with a heap of the runs. */
#pragma once

#include "base/vec.h"

/* Records go out by key, and those with equal keys as they were written. */
struct rank {
	u64 key;
	u64 block;
};

struct block_entry {
	u64 key;
	u32 offset : 22;
	u32 type : 8;
	u32 timed : 1;
	u32 ends_run : 1;
	u16 size;
	u16 event;
};

struct block {
	u8 *bytes;
	size_t cost;
	u32 runs; /* that are not finished */
	struct block_entry entries[];
};

struct run {
	struct rank rank;
	struct block *block;
	const struct block_entry *entry;
};

struct merge {
	VEC(struct run) heap;
	struct block *spent; /* its last record is still in use */
	size_t held;	     /* bytes */
};

void merge__free(struct merge *merge);
/* Takes over `bytes`, and copies the entries. Blocks are numbered in the order of writing. */
void merge__add(struct merge *merge, u64 number, u8 *bytes, size_t size,
		const struct block_entry *entries, size_t count);
void merge__free_spent(struct merge *merge);

static inline bool run__goes_first(const struct run *a, const struct run *b)
{
	if (a->rank.key != b->rank.key)
		return a->rank.key < b->rank.key;
	return a->block == b->block ? a->entry < b->entry : a->rank.block < b->rank.block;
}

static inline void merge__sink_top(struct merge *merge)
{
	struct run *heap = merge->heap.items;

	for (size_t at = 0, child; (child = 2 * at + 1) < merge->heap.len; at = child) {
		struct run run;

		child += child + 1 < merge->heap.len &&
			 run__goes_first(&heap[child + 1], &heap[child]);
		if (!run__goes_first(&heap[child], &heap[at]))
			break;
		run = heap[at];
		heap[at] = heap[child];
		heap[child] = run;
	}
}

/* Moves past the first record, which lasts until merge__free_spent(). */
static inline void merge__advance(struct merge *merge)
{
	struct run *run = merge->heap.items;

	if (run->entry->ends_run) {
		if (--run->block->runs == 0)
			merge->spent = run->block;
		*run = merge->heap.items[--merge->heap.len];
	} else {
		run->rank.key = (++run->entry)->key;
	}
	merge__sink_top(merge);
}
