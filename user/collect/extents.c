#include "collect/extents.h"

static struct extents_version version_of(const struct space *space)
{
	return (struct extents_version){ space->start_time, (u64)space->mappings.replacements +
								    space->modules.replacements };
}

/*
 * Programs may read a list while it changes. The worst that they get is a wrong extent, and the
 * drain notices any entry that then spans two names.
 */
void extents__add(struct extents *extents, const struct space *space, struct range range)
{
	u32 index = space->pid % EXTENT_LISTS, first = 0, end;
	struct extent_list *list = &extents->lists[index];

	if (space->superseded || range.start >= range.end)
		return;
	if (list->pid != space->pid || !list->count || list->count == EXTENTS_PER_LIST) {
		list->count = 0;
		list->pid = space->pid;
		extents->versions[index] = version_of(space);
	}
	while (first < list->count && list->extents[first].end <= range.start)
		first++;
	for (end = first; end < list->count && list->extents[end].start < range.end;)
		end++;
	if (end == first + 1 && list->extents[first].start == range.start &&
	    list->extents[first].end == range.end)
		return;
	memmove(&list->extents[first + 1], &list->extents[end],
		(list->count - end) * sizeof(struct extent));
	list->extents[first] = (struct extent){ range.start, range.end };
	list->count = list->count + 1 - (end - first);
}

void extents__drop_stale(struct extents *extents, const struct processes *processes)
{
	for (u32 index = 0; index < EXTENT_LISTS; index++) {
		struct extent_list *list = &extents->lists[index];
		const struct space *space =
			list->count ? processes__latest(processes, list->pid) : NULL;
		struct extents_version now = space ? version_of(space) : (struct extents_version){};

		if (list->count &&
		    (!space || memcmp(&now, &extents->versions[index], sizeof(now)) != 0))
			list->count = 0;
	}
}
