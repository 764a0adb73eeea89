#include "profile/reservoir.h"

void reservoir__init(struct reservoir *reservoir, u32 capacity)
{
	*reservoir = (struct reservoir){ .capacity = capacity, .limit = UINT32_MAX };
}

void reservoir__free(struct reservoir *reservoir)
{
	vec_free(&reservoir->accesses);
}

static void push(struct reservoir *reservoir, struct access access)
{
	size_t at = reservoir->accesses.len;
	struct access *heap;

	vec_push(&reservoir->accesses, access);
	heap = reservoir->accesses.items;
	for (; at && heap[(at - 1) / 2].priority < access.priority; at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = access;
}

/* Where many are to go, one pass in order is quicker than a walk down the heap for each. */
static void refill(struct reservoir *reservoir, u32 limit)
{
	size_t count = reservoir->accesses.len;

	reservoir->accesses.len = 0;
	for (size_t i = 0; i < count; i++) {
		if (reservoir->accesses.items[i].priority < limit)
			push(reservoir, reservoir->accesses.items[i]);
	}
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
	if (limit < reservoir->limit - reservoir->limit / 16)
		refill(reservoir, limit);
	reservoir->limit = MIN(reservoir->limit, limit);
	while (reservoir->accesses.len && reservoir->accesses.items[0].priority >= reservoir->limit)
		remove_highest(reservoir);
}

void reservoir__thin(struct reservoir *reservoir, u32 count)
{
	while (reservoir->accesses.len > count)
		reservoir__lower_limit(reservoir, reservoir->accesses.items[0].priority);
}

void reservoir__offer(struct reservoir *reservoir, const struct access *access)
{
	if (access->priority >= reservoir->limit)
		return;
	push(reservoir, *access);
	reservoir__thin(reservoir, reservoir->capacity);
}
