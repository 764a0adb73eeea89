/* Picks the entries that show a text in one of their keys, in any case. */
#pragma once

#include "hist/grouping.h"

struct text_filter {
	const struct grouping *grouping;
	const char *text;
	struct verdict_cache *caches; /* by key */
};

/* By the text of the grouping's view, which it goes on reading. */
struct text_filter text_filter__of(const struct grouping *grouping);
void text_filter__free(struct text_filter *filter);
bool text_filter__accepts(struct text_filter *filter, const struct entry *entry);
