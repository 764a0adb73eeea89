/* Splits one entry by a key that it was not grouped by. */
#pragma once

#include "hist/grouping.h"

struct part {
	struct identity key;
	struct row first;
	struct totals totals;
};

struct parts_query {
	struct identity (*identify)(const struct row *row, struct strings *scratch);
	bool with_data;
	size_t limit;
	bool (*accepts)(const void *context, const struct row *row); /* optional */
	const void *context;
};

struct parts {
	VEC(struct part) top; /* the greatest first, up to the limit */
	size_t count;	      /* of all */
};

/* `identify` gets no scratch. */
struct parts parts__of(const struct grouping *grouping, u32 entry, const struct parts_query *query);
void parts__free(struct parts *parts);
