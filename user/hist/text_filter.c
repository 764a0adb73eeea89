#include "hist/text_filter.h"

#include "sample.h"

#define CACHED_VERDICTS 8192

/* Most keys have few values, and formatting one is what takes the time. */
struct verdict_cache {
	struct cached_verdict {
		struct identity identity;
		bool known, matches;
	} slots[CACHED_VERDICTS];
};

struct text_filter text_filter__of(const struct grouping *grouping)
{
	struct text_filter filter = { grouping, grouping->view->text, NULL };

	if (*filter.text)
		filter.caches =
			alloc__zeroed(grouping->hist->layout.keys.len, sizeof(*filter.caches));
	return filter;
}

void text_filter__free(struct text_filter *filter)
{
	free(filter->caches);
	filter->caches = NULL;
}

static bool shows(const struct column *key, const struct entry *entry, const char *wanted)
{
	char text[CELL_SHOWN_SIZE];
	struct cell cell;

	column__format(key, entry, &cell);
	return strcasestr(cell__shown(&cell, text), wanted);
}

static bool key_matches(struct text_filter *filter, const struct entry *entry, size_t index)
{
	const struct column *key = filter->grouping->hist->layout.keys.items[index];
	const struct identity *identity;
	struct cached_verdict *slot;
	u64 hash;

	/* One process, thread or shared datum can read differently from entry to entry. */
	if (key->flags & (COLUMN_PROCESS | COLUMN_TID))
		return shows(key, entry, filter->text);
	identity = grouping__identity(filter->grouping, entry->id, index);
	hash = hash__mix(hash__mix((uintptr_t)identity->text, identity->numbers[0]),
			 identity->numbers[1]);
	slot = &filter->caches[index].slots[hash % CACHED_VERDICTS];
	if (!slot->known || !identity__equals(&slot->identity, identity))
		*slot = (struct cached_verdict){ *identity, true, shows(key, entry, filter->text) };
	return slot->matches;
}

bool text_filter__accepts(struct text_filter *filter, const struct entry *entry)
{
	if (!filter->caches)
		return true;
	for (size_t i = 0; i < filter->grouping->hist->layout.keys.len; i++) {
		if (key_matches(filter, entry, i))
			return true;
	}
	return false;
}
