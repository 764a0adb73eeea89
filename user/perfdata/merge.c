#include "perfdata/merge.h"

static void free_block(struct merge *merge, struct block *block)
{
	merge->held -= block->cost;
	free(block->bytes);
	free(block);
}

void merge__free_spent(struct merge *merge)
{
	if (merge->spent)
		free_block(merge, merge->spent);
	merge->spent = NULL;
}

void merge__free(struct merge *merge)
{
	vec_for_each(run, &merge->heap) {
		if (--run->block->runs == 0)
			free_block(merge, run->block);
	}
	merge__free_spent(merge);
	vec_free(&merge->heap);
}

static void push_run(struct merge *merge, struct run run)
{
	size_t at = merge->heap.len;

	vec_push(&merge->heap, run);
	for (; at && run__goes_first(&run, &merge->heap.items[(at - 1) / 2]); at = (at - 1) / 2)
		merge->heap.items[at] = merge->heap.items[(at - 1) / 2];
	merge->heap.items[at] = run;
}

void merge__add(struct merge *merge, u64 number, u8 *bytes, size_t size,
		const struct block_entry *entries, size_t count)
{
	struct block *block;

	if (!count) {
		free(bytes);
		return;
	}
	block = alloc__resize(NULL, 1, sizeof(*block) + count * sizeof(*block->entries));
	*block = (struct block){ .bytes = bytes };
	memcpy(block->entries, entries, count * sizeof(*block->entries));
	for (size_t i = 0, first = 0; i < count; i++) {
		if (i + 1 < count && entries[i + 1].key >= entries[i].key)
			continue;
		block->entries[i].ends_run = true;
		block->runs++;
		push_run(merge, (struct run){ { block->entries[first].key, number },
					      block,
					      &block->entries[first] });
		first = i + 1;
	}
	block->cost = sizeof(*block) + size + count * sizeof(*block->entries) +
		      block->runs * sizeof(struct run);
	merge->held += block->cost;
}
