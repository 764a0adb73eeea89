/* The ring buffer of a perf event. */
#pragma once

#include "base/vec.h"

struct perf_ring {
	struct perf_event_mmap_page *page;
	size_t size; /* of the data, which follow the page */
};

typedef VEC(u8) vec_u8;

/* `size` is a power of two, of at least a page. False, with errno, on failure. */
bool perf_ring__map(struct perf_ring *ring, int fd, size_t size);
void perf_ring__unmap(struct perf_ring *ring);
/* Moves all that the ring holds, which is whole records, to the end of `bytes`. */
void perf_ring__take(struct perf_ring *ring, vec_u8 *bytes);
