#include "collect/residence.h"

#include "base/file.h"
#include "base/text.h"

/* Some kernels map such pages only as they are read. All are read now, so that the sum holds. */
static u64 settle(const volatile void *memory, u64 size)
{
	for (u64 at = 0; at < size; at += PAGE_BYTES)
		(void)((const volatile u8 *)memory)[at];
	return size;
}

/* Whether a ring counts depends on how the kernel maps it, so the kernel is asked. */
u64 residence__mapped_bytes(void)
{
	AUTO_FCLOSE FILE *file = file__open("/proc/self/smaps");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;
	bool counts = false;
	u64 sum = 0;

	while (file && getline(&line, &capacity, file) > 0) {
		if (strstr(line, " anon_inode:bpf-map") || strstr(line, " anon_inode:[perf_event]"))
			counts = true;
		if (counts && text__starts_with(line, "Rss:")) {
			sum += strtoull(line + strlen("Rss:"), NULL, 10) << 10;
			counts = false;
		}
	}
	return sum;
}

struct residence residence__measure(const struct programs *programs,
				    const struct attachment *attachment)
{
	struct residence residence = { .bytes = programs__map_bytes(programs) };

	vec_for_each(ring, &attachment->sideband.rings)
		residence.bytes += settle(ring->ring.page, PAGE_BYTES + ring->ring.size);
	vec_for_each(ring, &attachment->samplers.rings)
		residence.bytes += settle(ring->ring.page, PAGE_BYTES + ring->ring.size);
	vec_for_each(region, &programs->regions)
		settle(region->memory, region->size);
	residence.mapped_bytes = residence__mapped_bytes();
	return residence;
}
