/* Decodes a packed table. Its view is for users: what a file defines is never run. */
#include "base/text.h"
#include "store/open.h"
#include "store/pack.h"
#include "store/reader.h"

#define MAX_MEAN_REPEATS 16

struct unpacker {
	struct reader *reader;
	const struct table_schema *table;
	VEC(struct packing) columns;
	sqlite3_stmt *layout, *chunks;
	sqlite3_stmt *row; /* it yields what is bound to it */
};

static void unpacker__free(struct unpacker *unpacker)
{
	vec_free(&unpacker->columns);
	sqlite3_finalize(unpacker->layout);
	sqlite3_finalize(unpacker->chunks);
	sqlite3_finalize(unpacker->row);
}

static bool fail_packing(const struct unpacker *unpacker, const char *table)
{
	return store__fail_damaged(unpacker->reader->path, unpacker->reader->error,
				   "%s has a bad row for %s", table, unpacker->table->name);
}

static bool prepare(struct unpacker *unpacker, const char *sql, sqlite3_stmt **statement)
{
	if (sqlite3_prepare_v2(unpacker->reader->db, sql, -1, statement, NULL))
		return reader__fail(unpacker->reader);
	sqlite3_bind_text(*statement, 1, unpacker->table->name, -1, SQLITE_STATIC);
	return true;
}

static bool end(struct unpacker *unpacker, sqlite3_stmt *statement)
{
	return sqlite3_reset(statement) == SQLITE_OK || reader__fail(unpacker->reader);
}

static bool read_values(struct unpacker *unpacker)
{
	typeof(unpacker->reader->packed_values) *values = &unpacker->reader->packed_values;
	CLEANUP(cleanup_statement) sqlite3_stmt *select = NULL;

	if (values->len)
		return true;
	if (!prepare(unpacker, "SELECT id, value FROM packed_values ORDER BY rowid", &select))
		return false;
	while (sqlite3_step(select) == SQLITE_ROW) {
		vec_push(values, sqlite3_value_dup(sqlite3_column_value(select, 1)));
		if (!values->items[values->len - 1] ||
		    sqlite3_column_int64(select, 0) != (s64)values->len - 1 ||
		    sqlite3_column_bytes(select, 1) > MAX_PACKED_VALUE_BYTES)
			return fail_packing(unpacker, "packed_values");
		if (!allowance__take(&unpacker->reader->allowance.plain,
				     values->items[values->len - 1]))
			return reader__fail_excess(unpacker->reader, "packed_values");
	}
	return end(unpacker, select);
}

static bool read_layout(struct unpacker *unpacker)
{
	if (!prepare(unpacker,
		     "SELECT first_value, key_bits, low_bits, is_relative FROM packed_columns "
		     "WHERE name = ? ORDER BY rowid",
		     &unpacker->layout))
		return false;
	while (sqlite3_step(unpacker->layout) == SQLITE_ROW) {
		u64 first_value = sqlite3_column_int64(unpacker->layout, 0),
		    key_bits = sqlite3_column_int64(unpacker->layout, 1),
		    low_bits = sqlite3_column_int64(unpacker->layout, 2);

		if (first_value > UINT32_MAX || MAX(key_bits, low_bits) > MAX_PACKED_BITS ||
		    unpacker->columns.len == unpacker->table->count)
			return fail_packing(unpacker, "packed_columns");
		vec_push(&unpacker->columns,
			 (struct packing){ (s64)first_value, key_bits, low_bits,
					   sqlite3_column_int(unpacker->layout, 3) });
	}
	return end(unpacker, unpacker->layout) &&
	       (!unpacker->columns.len || unpacker->columns.len == unpacker->table->count ||
		fail_packing(unpacker, "packed_columns"));
}

static bool prepare_row(struct unpacker *unpacker)
{
	char sql[256];
	struct writer out = writer__over(sql, sizeof(sql));

	writer__add(&out, "SELECT ?");
	for (size_t i = 0; i < unpacker->table->count; i++)
		writer__add(&out, ", ?");
	return prepare(unpacker, sql, &unpacker->row);
}

static u64 take_bits(const u8 *row, u32 *at, u32 count)
{
	u32 first = *at / 8, shift = *at % 8;
	u64 bits = 0;

	*at += count;
	memcpy(&bits, row + first, (*at + 7) / 8 - first);
	return bits >> shift & ((1ULL << count) - 1);
}

static bool bind_row(struct unpacker *unpacker, s64 id, const u8 *bytes)
{
	const struct reader *reader = unpacker->reader;
	sqlite3_stmt *row = unpacker->row;
	int bound = 0, result;
	u64 number = 0;
	u32 at = 0;

	sqlite3_reset(row);
	result = sqlite3_bind_int64(row, ++bound, id);
	for (size_t i = 0; !result && i < unpacker->columns.len; i++) {
		const struct packing *column = &unpacker->columns.items[i];
		u64 key = column->first_value + take_bits(bytes, &at, column->key_bits);
		u64 low = take_bits(bytes, &at, column->low_bits);
		sqlite3_value *value;

		if (key >= reader->packed_values.len)
			return fail_packing(unpacker, "packed_rows");
		value = reader->packed_values.items[key];
		number = (column->is_relative ? number : 0) + low;
		number += sqlite3_value_type(value) == SQLITE_INTEGER ? sqlite3_value_int64(value)
								      : 0;
		if (!reader__wants_field(reader, &unpacker->table->fields[i]))
			continue;
		result = sqlite3_value_type(value) == SQLITE_INTEGER
				 ? sqlite3_bind_int64(row, ++bound, (s64)number)
				 : sqlite3_bind_value(row, ++bound, value);
	}
	return (!result && sqlite3_step(row) == SQLITE_ROW) || reader__fail(reader);
}

/* Rows seldom repeat, so many of them take more bits. Each byte of a row then costs little memory.
 */
static u64 most_rows(size_t width)
{
	return width < sizeof(u32) ? (u64)MAX_MEAN_REPEATS << 8 * width : UINT32_MAX - 1;
}

bool reader__unpack(struct reader *reader, enum table_id id)
{
	CLEANUP(unpacker__free)
	struct unpacker unpacker = { .reader = reader, .table = &schema__tables[id] };
	s64 rows = 0;
	size_t width;

	if (!read_layout(&unpacker))
		return false;
	/* It was never packed, and SQLite can say what has become of it. */
	if (!unpacker.columns.len)
		return reader__read_rows(reader, id, ALL_IDS);
	if (!read_values(&unpacker) || !prepare_row(&unpacker) ||
	    !prepare(&unpacker,
		     "SELECT first_id, bytes FROM packed_rows WHERE name = ? ORDER BY rowid",
		     &unpacker.chunks))
		return false;
	width = packing__row_bytes(unpacker.columns.items, unpacker.columns.len);
	while (sqlite3_step(unpacker.chunks) == SQLITE_ROW) {
		const u8 *bytes = sqlite3_column_blob(unpacker.chunks, 1);
		size_t size = sqlite3_column_bytes(unpacker.chunks, 1);

		if (!bytes || size % width || sqlite3_column_int64(unpacker.chunks, 0) != rows + 1)
			return fail_packing(&unpacker, "packed_rows");
		if (!allowance__take(&reader->allowance.plain,
				     sqlite3_column_value(unpacker.chunks, 1)) ||
		    rows + size / width > most_rows(width))
			return reader__fail_excess(reader, unpacker.table->name);
		for (size_t at = 0; at < size; at += width) {
			if (!bind_row(&unpacker, ++rows, bytes + at) ||
			    !reader__add_row(reader, id, unpacker.row, &reader->allowance.unpacked))
				return false;
		}
	}
	return end(&unpacker, unpacker.chunks) && (rows || fail_packing(&unpacker, "packed_rows"));
}
