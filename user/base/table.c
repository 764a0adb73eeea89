#include "base/table.h"

#include "sample.h"

#define SLOTS_PER_RECORD 2

u64 hash__bytes(const void *bytes, size_t size)
{
	const char *at = bytes;
	u64 hash = size, word = 0;

	for (; size >= sizeof(word); at += sizeof(word), size -= sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		hash = hash__mix(hash, word);
	}
	for (word = 0; size; size--)
		word = word << 8 | (u8)*at++;
	return hash__mix(hash, word);
}

/* A slot is 0, or a record's number + 1 in these bits and part of its hash in the others. */
static u32 slot_mask(const struct table *table)
{
	return table->capacity * SLOTS_PER_RECORD - 1;
}

static void *record_in(const struct table *table, u32 slot)
{
	return table__at(table, (slot & slot_mask(table)) - 1);
}

/* The slot of the key's record, or the empty one where it would go. A NULL key is any. */
static u32 *slot_for(const struct table *table, const void *key, u32 hash)
{
	u32 mask = slot_mask(table);

	for (u32 at = hash & mask;; at = (at + 1) & mask) {
		u32 *slot = &table->slots[at];

		if (!*slot ||
		    (!((*slot ^ hash) & ~mask) &&
		     (!key || memcmp(record_in(table, *slot), key, table->key_size) == 0)))
			return slot;
	}
}

static u32 hash_of(const struct table *table, const void *key)
{
	return hash__bytes(key, table->key_size);
}

static void grow(struct table *table)
{
	table->capacity = MAX(16, table->capacity * 2);
	table->records = alloc__resize(table->records, table->capacity, table->record_size);
	free(table->slots);
	table->slots = alloc__zeroed(table->capacity * SLOTS_PER_RECORD, sizeof(*table->slots));
	for (u32 id = 0; id < table->len; id++) {
		const void *key = table__at(table, id);
		u32 hash = hash_of(table, key);

		if (id % TABLE_BATCH == 0 && table->len > UINT16_MAX)
			table__prefetch(table, key, table->len - id);
		*slot_for(table, key, hash) = (hash & ~slot_mask(table)) | (id + 1);
	}
}

void table__reserve(struct table *table, u32 count)
{
	table->capacity = power_of_two_within(count, 16, 1U << 30) / 2;
	grow(table);
	alloc__prefer_huge(table->records, (size_t)count * table->record_size);
	alloc__prefer_huge(table->slots,
			   sizeof(*table->slots) * SLOTS_PER_RECORD * table->capacity);
}

void *table__find(const struct table *table, const void *key)
{
	u32 slot = table->len ? *slot_for(table, key, hash_of(table, key)) : 0;

	return slot ? record_in(table, slot) : NULL;
}

void *table__intern(struct table *table, const void *key)
{
	u32 hash = hash_of(table, key), *slot = table->capacity ? slot_for(table, key, hash) : NULL;
	void *record;

	if (slot && *slot)
		return record_in(table, *slot);
	if (!slot || table->len == table->capacity) {
		grow(table);
		slot = slot_for(table, key, hash);
	}
	record = table__at(table, table->len);
	*slot = (hash & ~slot_mask(table)) | ++table->len;
	memset(record, 0, table->record_size);
	return memcpy(record, key, table->key_size);
}

void table__prefetch(const struct table *table, const void *records, size_t count)
{
	u32 hashes[TABLE_BATCH];

	count = table->len ? MIN(count, TABLE_BATCH) : 0;
	for (size_t i = 0; i < count; i++) {
		hashes[i] = hash_of(table, (const char *)records + i * table->record_size);
		__builtin_prefetch(&table->slots[hashes[i] & slot_mask(table)]);
	}
	for (size_t i = 0; i < count; i++) {
		u32 slot = *slot_for(table, NULL, hashes[i]);

		if (slot) {
			__builtin_prefetch(record_in(table, slot));
			__builtin_prefetch((char *)record_in(table, slot) + table->record_size - 1);
		}
	}
}

u32 table__intern_id(struct table *table, const void *key)
{
	return table__id(table, table__intern(table, key));
}

/* Later slots move up if their probes passed this one. */
static void vacate(struct table *table, u32 hole)
{
	u32 mask = slot_mask(table);

	for (u32 at = (hole + 1) & mask; table->slots[at]; at = (at + 1) & mask) {
		u32 home = hash_of(table, record_in(table, table->slots[at]));

		if (((at - home) & mask) >= ((at - hole) & mask)) {
			table->slots[hole] = table->slots[at];
			hole = at;
		}
	}
	table->slots[hole] = 0;
}

void table__reuse(struct table *table, u32 id, const void *key)
{
	void *record = table__at(table, id);
	u32 hash = hash_of(table, key);

	vacate(table, slot_for(table, record, hash_of(table, record)) - table->slots);
	*slot_for(table, key, hash) = (hash & ~slot_mask(table)) | (id + 1);
	memset(record, 0, table->record_size);
	memcpy(record, key, table->key_size);
}

void table__filter(struct table *table, bool (*keep)(void *record, void *context), void *context)
{
	struct table kept = { .record_size = table->record_size, .key_size = table->key_size };

	for (u32 id = 0; id < table->len; id++) {
		void *record = table__at(table, id);

		if (keep(record, context))
			memcpy(table__intern(&kept, record), record, table->record_size);
	}
	table__free(table);
	*table = kept;
}

void table__free(struct table *table)
{
	free(table->records);
	free(table->slots);
	*table = (struct table){ .record_size = table->record_size, .key_size = table->key_size };
}
