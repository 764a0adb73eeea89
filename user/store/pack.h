/*
 * Packs the large tables of a recording into bit fields, and puts a view that decodes each in its
 * place, so that users' queries cannot tell. docs/store.md has the layout.
 */
#pragma once

#include "store/schema.h"

/* With the 7 bits that may precede it in its first byte, a field fits a positive integer. */
#define MAX_PACKED_BITS 48
/* One byte of a row can stand for so many of a value. */
#define MAX_PACKED_VALUE_BYTES 16384

/* A value is row `first_value` + key of packed_values, plus its low bits. */
struct packing {
	s64 first_value;
	u32 key_bits, low_bits;
	bool is_relative; /* the column before is added too */
};

static inline u32 packing__row_bytes(const struct packing *columns, size_t count)
{
	u32 bits = 0;

	for (size_t i = 0; i < count; i++)
		bits += columns[i].key_bits + columns[i].low_bits;
	return MAX((bits + 7) / 8, 1);
}

/*
 * A view reads a whole row of packed_rows for each of its own. With pages of 1 KiB, this fills two
 * overflow pages and leaves in the leaf little more than the 103 bytes that it must have.
 */
static inline u32 packing__chunk_rows(u32 row_bytes)
{
	return (2 * 1020 + 103) / row_bytes + 1;
}

/* For a whole recording of format 4, outside any transaction. Returns SQLite's result code. */
int store__pack(sqlite3 *db);
/* The statement that creates a packed table's view. Free it with sqlite3_free(). */
char *packing__view(const struct packing *columns, const struct table_schema *table);
