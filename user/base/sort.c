#include "base/sort.h"

#define DIGIT_BITS 8
#define DIGITS (1 << DIGIT_BITS)

struct keyed {
	u64 key;
	const char *item;
};

static void sort_by_digit(const struct keyed *from, struct keyed *to, size_t count, int shift)
{
	size_t starts[DIGITS] = {}, before = 0;

	for (size_t i = 0; i < count; i++)
		starts[(from[i].key >> shift) % DIGITS]++;
	array_for_each(start, starts) {
		size_t with_digit = *start;

		*start = before;
		before += with_digit;
	}
	for (size_t i = 0; i < count; i++)
		to[starts[(from[i].key >> shift) % DIGITS]++] = from[i];
}

/* `keys` has room for twice the count. Returns the half of it that has the result. */
static const struct keyed *sort_keys(struct keyed *keys, size_t count)
{
	struct keyed *spare = keys + count;
	u64 varying = 0;

	for (size_t i = 1; i < count; i++)
		varying |= keys[i].key ^ keys->key;
	while (varying) {
		int shift = __builtin_ctzll(varying);
		struct keyed *sorted = spare;

		sort_by_digit(keys, sorted, count, shift);
		varying &= ~((DIGITS - 1ULL) << shift);
		spare = keys;
		keys = sorted;
	}
	return keys;
}

static bool is_sorted(const char *items, size_t count, size_t size, u64 (*key_of)(const void *))
{
	for (size_t i = 1; i < count; i++) {
		if (key_of(items + (i - 1) * size) > key_of(items + i * size))
			return false;
	}
	return true;
}

void sort__by_key(void *items, size_t count, size_t size, u64 (*key_of)(const void *item))
{
	AUTO_FREE struct keyed *keys = NULL;
	AUTO_FREE char *copy = NULL;
	const struct keyed *sorted;

	if (is_sorted(items, count, size, key_of))
		return;
	keys = alloc__resize(NULL, count, 2 * sizeof(*keys));
	copy = memcpy(alloc__resize(NULL, count, size), items, count * size);
	for (size_t i = 0; i < count; i++)
		keys[i] = (struct keyed){ key_of(copy + i * size), copy + i * size };
	sorted = sort_keys(keys, count);
	for (size_t i = 0; i < count; i++)
		memcpy((char *)items + i * size, sorted[i].item, size);
}
