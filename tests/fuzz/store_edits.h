/*
 * Mutates a store cell by cell and row by row, so that it stays a database and the fuzzer's time
 * goes to memtrace's checks. The rows of packed tables are blobs, which change like any other cell.
 */
#pragma once

#include "base/text.h"
#include "fuzz.h"
#include "store/schema.h"

#define MAX_CELL_BYTES 4096

struct editor {
	sqlite3 *db;
	unsigned seed;
	char table[64], column[64];
	s64 rows;
};

static inline u64 pick(struct editor *editor, u64 count)
{
	return (u64)rand_r(&editor->seed) % MAX(count, 1);
}

/* NULL if it has no meaning in this store. */
static inline sqlite3_stmt *statement_for(struct editor *editor, const char *format, ...)
{
	sqlite3_stmt *statement = NULL;
	va_list arguments;
	char *sql;

	va_start(arguments, format);
	sql = sqlite3_vmprintf(format, arguments);
	va_end(arguments);
	sqlite3_prepare_v2(editor->db, sql, -1, &statement, NULL);
	sqlite3_free(sql);
	return statement;
}

#define RUN(editor, ...)                                                                           \
	do {                                                                                       \
		CLEANUP(cleanup_statement) sqlite3_stmt *it_ = statement_for(editor, __VA_ARGS__); \
		sqlite3_step(it_);                                                                 \
	} while (0)

/* Takes one of a statement's answers, and ends it. */
static inline void pick_name(struct editor *editor, sqlite3_stmt *select, char name[64])
{
	for (u64 seen = 0; sqlite3_step(select) == SQLITE_ROW;) {
		if (pick(editor, ++seen) == 0)
			snprintf(name, 64, "%s",
				 (const char *)sqlite3_column_text(select, 0) ?: "");
	}
	sqlite3_finalize(select);
}

static inline void pick_column(struct editor *editor)
{
	CLEANUP(cleanup_statement) sqlite3_stmt *count = NULL;

	pick_name(editor,
		  statement_for(editor, "SELECT name FROM sqlite_schema WHERE type = 'table' AND "
					"name NOT IN ('data_sources', 'uses', 'marks')"),
		  editor->table);
	pick_name(editor,
		  statement_for(editor, "SELECT name FROM pragma_table_info(%Q)", editor->table),
		  editor->column);
	count = statement_for(editor, "SELECT count(*) FROM \"%w\"", editor->table);
	editor->rows = sqlite3_step(count) == SQLITE_ROW ? sqlite3_column_int64(count, 0) : 0;
}

static inline s64 edited_number(struct editor *editor, u64 number)
{
	switch (pick(editor, 5)) {
	case 0:
		return (s64)pick(editor, 16) - 1;
	case 1:
		return (s64)(number + pick(editor, 17) - 8);
	case 2:
		return (s64)((1ULL << pick(editor, 64)) - pick(editor, 2));
	case 3:
		return (s64)((1ULL << (pick(editor, 2) ? 63 : 32)) * pick(editor, 3) -
			     pick(editor, 9));
	default:
		LLVMFuzzerMutate((u8 *)&number, sizeof(number), sizeof(number));
		return (s64)number;
	}
}

static inline void bind_edited(struct editor *editor, sqlite3_value *old, sqlite3_stmt *update)
{
	int type = sqlite3_value_type(old);
	u8 bytes[MAX_CELL_BYTES];
	size_t size;

	if (type == SQLITE_NULL || pick(editor, 16) == 0)
		type = pick(editor, 2) ? SQLITE_INTEGER : (int)(1 + pick(editor, SQLITE_NULL));
	if (type == SQLITE_INTEGER || type == SQLITE_FLOAT) {
		s64 number = edited_number(editor, sqlite3_value_int64(old));

		if (type == SQLITE_INTEGER)
			sqlite3_bind_int64(update, 1, number);
		else
			sqlite3_bind_double(update, 1, 1 / (double)MAX(number, 1));
	} else if (type != SQLITE_NULL) {
		size = MIN((size_t)sqlite3_value_bytes(old), sizeof(bytes));
		if (size)
			memcpy(bytes, sqlite3_value_blob(old), size);
		/* A packed row must keep its size. */
		size = LLVMFuzzerMutate(bytes, size,
					size && pick(editor, 2) ? size : sizeof(bytes));
		sqlite3_bind_blob(update, 1, bytes, (int)size, SQLITE_TRANSIENT);
		if (type == SQLITE_TEXT)
			sqlite3_bind_text(update, 1, (char *)bytes, (int)size, SQLITE_TRANSIENT);
	}
}

/* Data rows must add up to their code rows, which no change of one cell leaves true. */
static inline void restore_sums(struct editor *editor)
{
	if (strcmp(editor->table, "data_rows") == 0)
		RUN(editor, "UPDATE code_rows SET (samples, period, weight, weighed) = (SELECT "
			    "sum(samples), sum(period), sum(weight), sum(weighed) FROM data_rows "
			    "WHERE code_row_id = code_rows.id)");
}

/* In one row, or in all that have the same value, or in all. */
static inline void edit_cell(struct editor *editor)
{
	const char *table = editor->table, *column = editor->column;
	const char *key = strcmp(table, "extents") == 0 ? "first_id" : "id";
	const char *const scopes[] = { key, key, key, key, column, "1 OR 1" };
	const char *scope = scopes[pick(editor, ARRAY_SIZE(scopes))];
	CLEANUP(cleanup_statement)
	sqlite3_stmt *update =
		statement_for(editor, "UPDATE OR IGNORE \"%w\" SET \"%w\" = ? WHERE %s IS ?", table,
			      column, scope);
	CLEANUP(cleanup_statement)
	sqlite3_stmt *select =
		statement_for(editor, "SELECT \"%w\", %s FROM \"%w\" LIMIT 1 OFFSET %d", column,
			      scope, table, (int)pick(editor, editor->rows));

	if (!update || sqlite3_step(select) != SQLITE_ROW)
		return;
	sqlite3_bind_value(update, 2, sqlite3_column_value(select, 1));
	bind_edited(editor, sqlite3_column_value(select, 0), update);
	sqlite3_reset(select);
	sqlite3_step(update);
}

static inline void edit_once(struct editor *editor)
{
	const char *table = editor->table, *column = editor->column;
	int row = (int)pick(editor, editor->rows);

	switch (pick(editor, 16)) {
	case 0:
		RUN(editor,
		    "DELETE FROM \"%w\" WHERE id IN (SELECT id FROM \"%w\" LIMIT %d OFFSET %d)",
		    table, table, pick(editor, 2) ? 1 : -1, row);
		break;
	case 1:
		RUN(editor, "CREATE TEMP TABLE t AS SELECT * FROM \"%w\" LIMIT 1 OFFSET %d", table,
		    row);
		RUN(editor, "UPDATE t SET id = NULL, \"%w\" = \"%w\" + 1", column, column);
		RUN(editor, "INSERT INTO \"%w\" SELECT * FROM t", table);
		RUN(editor, "DROP TABLE t");
		break;
	case 2:
	case 3:
		RUN(editor,
		    "UPDATE \"%w\" SET \"%w\" = (SELECT \"%w\" FROM \"%w\" LIMIT 1 OFFSET %d) "
		    "WHERE "
		    "id %% %d = 0",
		    table, column, column, table, row, (int)(1 + pick(editor, 4)));
		break;
	case 4:
		if (pick(editor, 4))
			RUN(editor, "UPDATE \"%w\" SET \"%w\" = NULL", table, column);
		else
			RUN(editor, "DROP TABLE \"%w\"", table);
		break;
	default:
		edit_cell(editor);
	}
	restore_sums(editor);
}

/* The new size; or 0 if it is no database, or has outgrown the buffer. */
static inline size_t store__edit(u8 *data, size_t size, size_t max_size, unsigned seed)
{
	CLEANUP(cleanup_database) sqlite3 *db = NULL;
	struct editor editor = { .seed = seed };
	sqlite3_int64 new_size = 0;

	CHECK(sqlite3_open(":memory:", &db) == SQLITE_OK);
	CHECK(sqlite3_deserialize(editor.db = db, "main", data, (s64)size, (s64)max_size, 0) == 0);
	sqlite3_limit(db, SQLITE_LIMIT_LENGTH, (int)max_size);
	for (u64 left = 1 + pick(&editor, 4); left; left--) {
		pick_column(&editor);
		edit_once(&editor);
	}
	return sqlite3_serialize(db, "main", &new_size, SQLITE_SERIALIZE_NOCOPY) ? new_size : 0;
}
