/*
 * A hash table of records that start with their key. Records are numbered in the order they
 * came; a number stays valid, but a pointer only until the next insertion.
 */
#pragma once

#include "base/base.h"

#define TABLE_BATCH 64

struct table {
	char *records;
	u32 *slots;
	u32 len, capacity;
	u32 record_size, key_size;
};

/* Keys are compared as bytes, so they must have no padding. */
#define TABLE_OF(type) \
	((struct table){ .record_size = sizeof(type), .key_size = sizeof(((type *)0)->key) })

#define table_for_each(type, item, table)                   \
	for (typeof(type) *item = (void *)(table)->records; \
	     item && item < (typeof(type) *)(void *)(table)->records + (table)->len; item++)

/* Its records are only their keys. */
#define SET_OF(type) ((struct table){ .record_size = sizeof(type), .key_size = sizeof(type) })

static inline void *table__at(const struct table *table, u32 id)
{
	return table->records + (size_t)id * table->record_size;
}

static inline u32 table__id(const struct table *table, const void *record)
{
	return (size_t)((const char *)record - table->records) / table->record_size;
}

/* The record with this key, or NULL. */
void *table__find(const struct table *table, const void *key);
/* The record with this key. A new one is zero apart from its key. */
void *table__intern(struct table *table, const void *key) __attribute__((returns_nonnull));
/* The number of that record. */
u32 table__intern_id(struct table *table, const void *key);
/* Replaces a record by a new one, whose key must not be in the table. */
void table__reuse(struct table *table, u32 id, const void *key);
/* Lets the cache misses of the next look-ups overlap: give it up to TABLE_BATCH whole records. */
void table__prefetch(const struct table *table, const void *records, size_t count);
/* Gives an empty table room for so many records, so that no insertion has to move the rest. */
void table__reserve(struct table *table, u32 count);
/* Drops the records that `keep` refuses, and numbers the rest anew. */
void table__filter(struct table *table, bool (*keep)(void *record, void *context), void *context);
/* Leaves an empty table of the same type. */
void table__free(struct table *table);

u64 hash__bytes(const void *bytes, size_t size);

/* 0 for NULL. */
static inline u64 hash__text(const char *text)
{
	return text ? hash__bytes(text, strlen(text)) : 0;
}
