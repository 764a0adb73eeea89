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

/* The slot that holds the key's record number + 1, or the empty one where it would go. */
static u32 *slot_for(const struct table *table, const void *key)
{
	u32 mask = table->capacity * SLOTS_PER_RECORD - 1;

	for (u32 at = hash__bytes(key, table->key_size) & mask;; at = (at + 1) & mask) {
		u32 *slot = &table->slots[at];

		if (!*slot || memcmp(table__at(table, *slot - 1), key, table->key_size) == 0)
			return slot;
	}
}

static void grow(struct table *table)
{
	table->capacity = MAX(16, table->capacity * 2);
	table->records = alloc__resize(table->records, table->capacity, table->record_size);
	free(table->slots);
	table->slots = alloc__zeroed(table->capacity * SLOTS_PER_RECORD, sizeof(*table->slots));
	for (u32 id = 0; id < table->len; id++)
		*slot_for(table, table__at(table, id)) = id + 1;
}

void *table__find(const struct table *table, const void *key)
{
	u32 content = table->len ? *slot_for(table, key) : 0;

	return content ? table__at(table, content - 1) : NULL;
}

void *table__intern(struct table *table, const void *key)
{
	u32 *slot = table->capacity ? slot_for(table, key) : NULL;
	void *record;

	if (slot && *slot)
		return table__at(table, *slot - 1);
	if (!slot || table->len == table->capacity) {
		grow(table);
		slot = slot_for(table, key);
	}
	record = table__at(table, table->len);
	*slot = ++table->len;
	memset(record, 0, table->record_size);
	return memcpy(record, key, table->key_size);
}

u32 table__intern_id(struct table *table, const void *key)
{
	return table__id(table, table__intern(table, key));
}

void table__free(struct table *table)
{
	free(table->records);
	free(table->slots);
	*table = (struct table){ .record_size = table->record_size, .key_size = table->key_size };
}
