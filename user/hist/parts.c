#include "hist/parts.h"

struct splitting {
	const struct parts_query *query;
	struct table parts;
};

static void add_row(void *context, const struct row *row)
{
	struct splitting *splitting = context;
	const struct parts_query *query = splitting->query;
	struct identity identity;
	struct part *part;

	if (query->accepts && !query->accepts(query->context, row))
		return;
	identity = query->identify(row, NULL);
	part = table__intern(&splitting->parts, &identity);
	if (!part->first.code || row->code->key.context > part->first.code->key.context)
		part->first = *row;
	totals__add(&part->totals, row__totals(row));
}

static bool comes_before(const struct part *a, const struct part *b)
{
	const struct event *event = a->first.event;

	return (COMPARE(event__measure(event, &b->totals), event__measure(event, &a->totals))
			?: identity__compare(&a->key, &b->key)) < 0;
}

struct parts parts__of(const struct grouping *grouping, u32 entry, const struct parts_query *query)
{
	struct splitting splitting = { query, TABLE_OF(struct part) };
	struct parts parts = {};

	grouping__visit(grouping, entry, query->with_data, add_row, &splitting);
	table_for_each(struct part, part, &splitting.parts) {
		size_t place = vec_partition(&parts.top, comes_before(it, part));

		if (place == query->limit)
			continue;
		vec_splice(&parts.top, place, 0, part, 1);
		parts.top.len = MIN(parts.top.len, query->limit);
	}
	parts.count = splitting.parts.len;
	table__free(&splitting.parts);
	return parts;
}

void parts__free(struct parts *parts)
{
	vec_free(&parts->top);
}
