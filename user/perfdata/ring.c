#include "perfdata/ring.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

bool perf_ring__map(struct perf_ring *ring, int fd, size_t size)
{
	void *memory = mmap(NULL, PAGE_BYTES + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	*ring = (struct perf_ring){ .page = memory == MAP_FAILED ? NULL : memory, .size = size };
	return ring->page != NULL;
}

void perf_ring__unmap(struct perf_ring *ring)
{
	if (ring->page)
		munmap(ring->page, PAGE_BYTES + ring->size);
	ring->page = NULL;
}

void perf_ring__take(struct perf_ring *ring, vec_u8 *bytes)
{
	const u8 *data = (const u8 *)ring->page + PAGE_BYTES;
	u64 head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);

	for (u64 tail = ring->page->data_tail; tail != head;) {
		size_t at = tail & (ring->size - 1), length = MIN(head - tail, ring->size - at);

		vec_splice(bytes, bytes->len, 0, data + at, length);
		tail += length;
	}
	__atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);
}

size_t perf_ring__record_size(const vec_u8 *bytes, size_t at)
{
	struct perf_event_header header;

	if (at + sizeof(header) > bytes->len)
		return 0;
	memcpy(&header, bytes->items + at, sizeof(header));
	return header.size >= sizeof(header) && header.size <= bytes->len - at ? header.size : 0;
}

bool perf_ring__next(const vec_u8 *bytes, size_t *at, u32 *type, struct cursor *body)
{
	size_t size = perf_ring__record_size(bytes, *at);

	if (!size)
		return false;
	*body = cursor__over(bytes->items + *at, size);
	*type = cursor__unsigned(body, 4);
	cursor__take(body, 4); /* misc and size */
	*at += size;
	return true;
}
