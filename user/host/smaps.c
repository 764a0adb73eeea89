#include "host/smaps.h"

#include "base/file.h"
#include "base/text.h"
#include "host/process.h"

/* Rss leaves out hugetlb pages. The others are parts of it. */
static const struct {
	const char *label;
	bool resident, huge;
} counts[] = {
	{ "Rss:", true, false },
	{ "AnonHugePages:", false, true },
	{ "ShmemPmdMapped:", false, true },
	{ "FilePmdMapped:", false, true },
	{ "Shared_Hugetlb:", true, true },
	{ "Private_Hugetlb:", true, true },
};

u64 smaps__resident_bytes(u32 pid)
{
	char line[256];

	if (!file__line(line, sizeof(line), "/proc/%u/statm", process__living_thread(pid)))
		return 0;
	return strtoull(line + strcspn(line, " "), NULL, 10) * PAGE_BYTES;
}

static void add_count(struct paging *paging, const char *line)
{
	array_for_each(count, counts) {
		u64 bytes;

		if (!text__starts_with(line, count->label))
			continue;
		bytes = strtoull(line + strlen(count->label), NULL, 10) * 1024;
		paging->resident_bytes += count->resident ? bytes : 0;
		paging->huge_bytes += count->huge ? bytes : 0;
		/* A store that says otherwise is taken for damaged. */
		paging->huge_bytes = MIN(paging->huge_bytes, paging->resident_bytes);
	}
}

vec_paging smaps__read(u32 pid)
{
	AUTO_FCLOSE FILE *file = file__open("/proc/%u/smaps", process__living_thread(pid));
	AUTO_FREE char *line = NULL;
	vec_paging pagings = {};
	size_t size = 0;

	while (file && getline(&line, &size, file) > 0) {
		struct mapping mapping;

		/* A label starts with a capital, and an address never does. */
		if (*line >= 'A' && *line <= 'Z' && pagings.len)
			add_count(&pagings.items[pagings.len - 1], line);
		else if (mapping__parse(line, &mapping))
			vec_push(&pagings,
				 (struct paging){ .start = mapping.start, .end = mapping.end });
	}
	return pagings;
}
