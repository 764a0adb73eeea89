#include "profile/podium.h"

/* It follows the key, in each record. */
struct standing {
	u64 measure;
	bool entered, picked;
};

static size_t standing_offset(size_t key_size)
{
	return (key_size + sizeof(u64) - 1) / sizeof(u64) * sizeof(u64);
}

static struct standing *standing_in(const struct podium *podium, void *record)
{
	return (struct standing *)((char *)record + standing_offset(podium->entries.key_size));
}

struct podium podium__new(size_t key_size)
{
	return (struct podium){ { .key_size = key_size,
				  .record_size =
					  standing_offset(key_size) + sizeof(struct standing) } };
}

void podium__free(struct podium *podium)
{
	table__free(&podium->entries);
}

void podium__add(struct podium *podium, const void *key, u64 measure, bool enters)
{
	struct standing *standing = standing_in(podium, table__intern(&podium->entries, key));

	standing->measure += measure;
	standing->entered |= enters;
}

static u32 count_above(const u64 *measures, u32 count, u64 bar)
{
	u32 above = 0;

	for (u32 i = 0; i < count; i++)
		above += measures[i] > bar;
	return above;
}

u32 podium__pick(struct podium *podium, u32 count)
{
	AUTO_FREE u64 *measures = alloc__zeroed(podium->entries.len, sizeof(*measures));
	u64 bar = 0, highest = 0;
	u32 entered = 0, ties;

	for (u32 id = 0; id < podium->entries.len; id++) {
		const struct standing *standing =
			standing_in(podium, table__at(&podium->entries, id));

		if (standing->entered) {
			measures[entered++] = standing->measure;
			highest = MAX(highest, standing->measure);
		}
	}
	while (entered > count && bar < highest) {
		u64 middle = bar + (highest - bar) / 2;

		if (count_above(measures, entered, middle) <= count)
			highest = middle;
		else
			bar = middle + 1;
	}
	ties = count - count_above(measures, entered, bar);
	for (u32 id = 0; id < podium->entries.len; id++) {
		struct standing *standing = standing_in(podium, table__at(&podium->entries, id));
		bool takes_tie = standing->entered && standing->measure == bar && ties;

		standing->picked = takes_tie || (standing->entered && standing->measure > bar);
		ties -= takes_tie;
	}
	return MIN(entered, count);
}

bool podium__has(const struct podium *podium, const void *key)
{
	void *record = table__find(&podium->entries, key);

	return record && standing_in(podium, record)->picked;
}
