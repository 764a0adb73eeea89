/* The fields: sums and statistics over an entry's samples. */
#include "base/units.h"
#include "hist/footprint.h"
#include "hist/values.h"

static void set_real(struct cell *cell, double value)
{
	cell->kind = CELL_REAL;
	cell->real = value;
}

void format_overhead(const struct entry *entry, struct cell *cell)
{
	cell__print(cell, "%.2f%%", entry->overhead);
	set_real(cell, entry->overhead);
}

int compare_overhead(const struct entry *a, const struct entry *b)
{
	return COMPARE(a->overhead, b->overhead);
}

void format_samples(const struct entry *entry, struct cell *cell)
{
	cell__set_integer(cell, entry->totals.samples);
}

int compare_samples(const struct entry *a, const struct entry *b)
{
	return COMPARE(a->totals.samples, b->totals.samples);
}

void format_period(const struct entry *entry, struct cell *cell)
{
	cell__set_integer(cell, entry->totals.period);
}

int compare_period(const struct entry *a, const struct entry *b)
{
	return COMPARE(a->totals.period, b->totals.period);
}

void format_cpu_time(const struct entry *entry, struct cell *cell)
{
	double seconds = (double)entry->totals.period / NS_PER_SECOND;

	if (!entry->first.event->counts_time)
		return;
	cell__print(cell, "%.3fs", seconds);
	set_real(cell, seconds);
}

void format_weight(const struct entry *entry, struct cell *cell)
{
	if (entry->first.event->has_weights)
		cell__set_integer(cell, entry->totals.weight);
}

int compare_weight(const struct entry *a, const struct entry *b)
{
	return COMPARE(a->totals.weight, b->totals.weight);
}

void format_local_weight(const struct entry *entry, struct cell *cell)
{
	if (entry->totals.weighed)
		cell__set_real(cell, event__mean_weight(entry->first.event, &entry->totals), 1);
}

int compare_local_weight(const struct entry *a, const struct entry *b)
{
	return COMPARE(event__mean_weight(a->first.event, &a->totals),
		       event__mean_weight(b->first.event, &b->totals));
}

/* 0 if it is unknown: a latency of 0 means that none was measured. */
static u64 percentile(const struct entry *entry, unsigned percent)
{
	u64 value;

	if (!entry->latency || entry->partial_latency)
		return 0;
	return latency__percentile(entry->latency, percent, &value) ? value : 0;
}

#define PERCENTILE_FIELD(percent)                                               \
	void format_p##percent(const struct entry *entry, struct cell *cell)    \
	{                                                                       \
		if (percentile(entry, percent))                                 \
			cell__set_integer(cell, percentile(entry, percent));    \
	}                                                                       \
	int compare_p##percent(const struct entry *a, const struct entry *b)    \
	{                                                                       \
		return COMPARE(percentile(a, percent), percentile(b, percent)); \
	}

PERCENTILE_FIELD(50)
PERCENTILE_FIELD(99)

static const struct footprint *footprint_of(const struct entry *entry)
{
	static const struct footprint unknown;

	return entry->footprint ?: &unknown;
}

void format_footprint(const struct entry *entry, struct cell *cell)
{
	if (!entry->footprint)
		return;
	cell__set_integer(cell, entry->footprint->bytes);
	cell->rounded = footprint__text(entry->footprint);
}

int compare_footprint(const struct entry *a, const struct entry *b)
{
	return COMPARE(footprint_of(a)->bytes, footprint_of(b)->bytes);
}

void format_footprint_bound(const struct entry *entry, struct cell *cell)
{
	cell__set_text(cell, footprint__bound_name(footprint_of(entry)));
}

int compare_footprint_bound(const struct entry *a, const struct entry *b)
{
	return COMPARE(footprint_of(a)->bound, footprint_of(b)->bound);
}
