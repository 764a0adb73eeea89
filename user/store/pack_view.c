/* Only SQLite's core functions may occur here: any client must be able to run it. */
#include "store/pack.h"

static void add_bits(sqlite3_str *sql, u32 at, u32 count)
{
	u32 first = at / 8;

	sqlite3_str_appendf(sql, " + (b%u", first);
	for (u32 byte = first + 1; byte * 8 < at + count; byte++)
		sqlite3_str_appendf(sql, "+b%u*%llu", byte, 1ULL << 8 * (byte - first));
	sqlite3_str_appendf(sql, ">>%u&%llu)", at % 8, (1ULL << count) - 1);
}

/* `at` is the column's first bit. */
static void add_sum(sqlite3_str *sql, const struct packing *column, u32 at)
{
	sqlite3_str_appendf(sql, "((SELECT value FROM packed_values WHERE id = %lld",
			    (long long)column->first_value);
	if (column->key_bits)
		add_bits(sql, at, column->key_bits);
	sqlite3_str_appendall(sql, ")");
	if (column->low_bits)
		add_bits(sql, at + column->key_bits, column->low_bits);
	sqlite3_str_appendall(sql, ")");
}

/* The cast gives it the affinity that the table's column had, without which no join indexes it. */
static void add_column(sqlite3_str *sql, const struct field *field, const struct packing *column,
		       u32 at)
{
	bool is_integer = field__is_integer(field);

	sqlite3_str_appendall(sql, is_integer ? ",\n CAST(" : ",\n ");
	add_sum(sql, column, at);
	if (column->is_relative) {
		sqlite3_str_appendall(sql, " + ");
		add_sum(sql, column - 1, at - column[-1].key_bits - column[-1].low_bits);
	}
	sqlite3_str_appendf(sql, "%s AS %s", is_integer ? " AS INT)" : "", field->name);
}

/*
 * A byte's value is its place in row 0 of packed_values. Each LIMIT makes SQLite work out its
 * subquery once, and index it for a join.
 */
char *packing__view(const struct packing *columns, const struct table_schema *table)
{
	u32 width = packing__row_bytes(columns, table->count), at = 0;
	sqlite3_str *sql = sqlite3_str_new(NULL);

	sqlite3_str_appendf(
		sql,
		"CREATE VIEW %s AS WITH RECURSIVE\n"
		" n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < %u),\n"
		" r AS (SELECT first_id + i AS id, substr(bytes, i * %u + 1, %u) b, value a\n"
		"  FROM packed_values v CROSS JOIN packed_rows CROSS JOIN n\n"
		"  WHERE v.id = 0 AND name = '%s' AND i * %u < length(bytes) LIMIT -1)\n"
		"SELECT CAST(id AS INT) AS id",
		table->name, packing__chunk_rows(width) - 1, width, width, table->name, width);
	for (size_t i = 0; i < table->count; i++) {
		add_column(sql, &table->fields[i], &columns[i], at);
		at += columns[i].key_bits + columns[i].low_bits;
	}
	sqlite3_str_appendall(sql, "\nFROM (SELECT id");
	for (u32 byte = 0; byte < width; byte++)
		sqlite3_str_appendf(sql, ",instr(a,substr(b,%u,1))-1 b%u", byte + 1, byte);
	sqlite3_str_appendall(sql, " FROM r LIMIT -1) LIMIT -1");
	return sqlite3_str_finish(sql);
}
