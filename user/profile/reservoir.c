#include "profile/reservoir.h"

void reservoir__init(struct reservoir *reservoir, u32 capacity)
{
	*reservoir = (struct reservoir){ .capacity = capacity, .limit = UINT32_MAX };
}

void reservoir__free(struct reservoir *reservoir)
{
	vec_free(&reservoir->accesses);
}

static void remove_highest(struct reservoir *reservoir)
{
	struct access *heap = reservoir->accesses.items;
	size_t len = --reservoir->accesses.len, at = 0;

	for (size_t child = 1; child < len; at = child, child = 2 * at + 1) {
		if (child + 1 < len && heap[child + 1].priority > heap[child].priority)
			child++;
		if (heap[child].priority <= heap[len].priority)
			break;
		heap[at] = heap[child];
	}
	heap[at] = heap[len];
}

void reservoir__lower_limit(struct reservoir *reservoir, u32 limit)
{
	reservoir->limit = MIN(reservoir->limit, limit);
	while (reservoir->accesses.len && reservoir->accesses.items[0].priority >= reservoir->limit)
		remove_highest(reservoir);
}

void reservoir__offer(struct reservoir *reservoir, const struct access *access)
{
	size_t at = reservoir->accesses.len;
	struct access *heap;

	if (access->priority >= reservoir->limit)
		return;
	vec_push(&reservoir->accesses, *access);
	heap = reservoir->accesses.items;
	for (; at && heap[(at - 1) / 2].priority < access->priority; at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = *access;
	if (reservoir->accesses.len > reservoir->capacity)
		reservoir__lower_limit(reservoir, heap[0].priority);
}
