#include "store/pack.h"

#include <stdarg.h>

/* Below this, a view takes much of what packing saves. */
#define LEAST_ROWS 512
/* What a row of packed_values takes for a number, roughly. */
#define VALUE_BITS 96

static const enum table_id packable[] = {
	TABLE_INLINED_CALLS, TABLE_MEMBERS,  TABLE_LOCATIONS,  TABLE_CODE_LINES,
	TABLE_LABELS,	     TABLE_FRAMES,   TABLE_CODE_ROWS,  TABLE_LATENCIES,
	TABLE_DATA_ROWS,     TABLE_ACCESSES, TABLE_OTHER_ROWS,
};

static const char tables[] =
	"CREATE TABLE packed_values (id INTEGER PRIMARY KEY, value);\n"
	"CREATE TABLE packed_columns (id INTEGER PRIMARY KEY, name TEXT NOT NULL,\n"
	"  first_value INTEGER NOT NULL, key_bits INTEGER NOT NULL, low_bits INTEGER NOT NULL,\n"
	"  is_relative INTEGER NOT NULL);\n"
	"CREATE TABLE packed_rows (id INTEGER PRIMARY KEY, name TEXT NOT NULL,\n"
	"  first_id INTEGER NOT NULL, bytes BLOB NOT NULL);\n";

struct packer {
	sqlite3 *db;
	sqlite3_stmt *add_value, *add_chunk;
	s64 next_value;
	int result; /* the first failure, after which nothing is done */
};

struct cell {
	u64 key, low;
};

typedef VEC(struct cell) vec_cell;

struct split {
	u32 low_bits;
	u64 size; /* of the column, in bits */
};

/* NULL after a failure. */
PRINTF_LIKE(2) static sqlite3_stmt *prepare(struct packer *packer, const char *format, ...)
{
	sqlite3_stmt *statement = NULL;
	va_list arguments;
	char sql[256];

	va_start(arguments, format);
	vsnprintf(sql, sizeof(sql), format, arguments);
	va_end(arguments);
	packer->result =
		packer->result ?: sqlite3_prepare_v2(packer->db, sql, -1, &statement, NULL);
	return statement;
}

/* Past its last row, the statement is reset. */
static bool step(struct packer *packer, sqlite3_stmt *statement)
{
	if (packer->result)
		return false;
	if (sqlite3_step(statement) == SQLITE_ROW)
		return true;
	packer->result = sqlite3_reset(statement);
	return false;
}

/* Runs a statement and ends it. Returns its answer, if it has one. */
static s64 finish(struct packer *packer, sqlite3_stmt *statement)
{
	s64 answer = step(packer, statement) ? sqlite3_column_int64(statement, 0) : 0;

	sqlite3_finalize(statement);
	return answer;
}

static void execute(struct packer *packer, const char *sql)
{
	packer->result = packer->result
				 ?: sql ? sqlite3_exec(packer->db, sql, NULL, NULL, NULL)
					: SQLITE_NOMEM;
}

static void begin(struct packer *packer)
{
	u8 all_bytes[256];

	for (size_t i = 0; i < sizeof(all_bytes); i++)
		all_bytes[i] = (u8)i;
	execute(packer, "PRAGMA temp_store = MEMORY; BEGIN");
	execute(packer, tables);
	packer->add_value = prepare(packer, "INSERT INTO packed_values VALUES (?, ?)");
	packer->add_chunk = prepare(packer, "INSERT INTO packed_rows VALUES (NULL, ?, ?, ?)");
	if (packer->result)
		return;
	sqlite3_bind_int64(packer->add_value, 1, packer->next_value++);
	packer->result = sqlite3_bind_blob(packer->add_value, 2, all_bytes, sizeof(all_bytes),
					   SQLITE_TRANSIENT);
	step(packer, packer->add_value);
}

static u32 bits_for(u64 count)
{
	return count > 1 ? 64 - __builtin_clzll(count - 1) : 0;
}

/* More low bits leave fewer distinct high parts, each of which is a row of packed_values. */
static struct split choose_split(struct packer *packer, sqlite3_stmt *select)
{
	CLEANUP(table__free) struct table distinct = SET_OF(u64);
	u64 rows = 0, highs, joined_by[64] = {}, *numbers;
	bool has_null = false, has_overflow = false;
	struct split best = { .size = UINT64_MAX };

	for (; step(packer, select); rows++) {
		if (sqlite3_column_type(select, 0) == SQLITE_NULL)
			has_null = true;
		else if (sqlite3_column_type(select, 0) != SQLITE_INTEGER)
			has_overflow = true;
		else
			table__intern(&distinct, &(u64){ sqlite3_column_int64(select, 0) });
	}
	if (has_overflow || !distinct.len)
		return best;
	numbers = table__at(&distinct, 0);
	qsort(numbers, distinct.len, sizeof(*numbers), compare_u64);
	for (u32 i = 1; i < distinct.len; i++)
		joined_by[63 - __builtin_clzll(numbers[i] ^ numbers[i - 1])]++;
	highs = distinct.len + has_null;
	for (u32 bits = 0; bits <= MAX_PACKED_BITS; highs -= joined_by[bits++]) {
		u64 size = rows * (bits_for(highs) + bits) + highs * VALUE_BITS;

		if (size < best.size)
			best = (struct split){ bits, size };
	}
	return best;
}

/* `select` is at a value; `high` takes its place if it is an integer. */
static void add_value(struct packer *packer, sqlite3_stmt *select, u64 high)
{
	sqlite3_stmt *add = packer->add_value;

	sqlite3_bind_int64(add, 1, packer->next_value++);
	packer->result = sqlite3_column_type(select, 0) == SQLITE_INTEGER
				 ? sqlite3_bind_int64(add, 2, (s64)high)
				 : sqlite3_bind_value(add, 2, sqlite3_column_value(select, 0));
	step(packer, add);
}

/* Yields what is to be packed of each row. A file offset or a function lies near its address. */
static sqlite3_stmt *plan_column(struct packer *packer, const struct table_schema *table, size_t at,
				 struct packing *column)
{
	const char *name = table->fields[at].name;
	sqlite3_stmt *absolute, *relative;
	struct split split, rival;

	*column = (struct packing){ .first_value = packer->next_value };
	if (!field__is_integer(&table->fields[at]))
		return prepare(packer, "SELECT %s, quote(%s) FROM %s ORDER BY id", name, name,
			       table->name);
	absolute = prepare(packer, "SELECT %s FROM %s ORDER BY id", name, table->name);
	split = choose_split(packer, absolute);
	column->low_bits = split.low_bits;
	if (!at || strcmp(table->fields[at - 1].name, "address") != 0)
		return absolute;
	relative = prepare(packer, "SELECT %s - address FROM %s ORDER BY id", name, table->name);
	rival = choose_split(packer, relative);
	column->is_relative = rival.size < split.size;
	column->low_bits = (column->is_relative ? rival : split).low_bits;
	sqlite3_finalize(column->is_relative ? absolute : relative);
	return column->is_relative ? relative : absolute;
}

static struct packing split_column(struct packer *packer, const struct table_schema *table,
				   size_t at, vec_cell *cells)
{
	bool is_integer = field__is_integer(&table->fields[at]);
	struct packing column;
	CLEANUP(cleanup_statement) sqlite3_stmt *select = plan_column(packer, table, at, &column);
	CLEANUP(table__free) struct table highs = SET_OF(u64[2]);
	CLEANUP(strings__free) struct strings literals;
	u64 mask = (1ULL << column.low_bits) - 1;

	strings__init(&literals);
	while (step(packer, select)) {
		u64 number = is_integer ? (u64)sqlite3_column_int64(select, 0)
					: (uintptr_t)strings__intern(
						  &literals,
						  (const char *)sqlite3_column_text(select, 1));
		u64 high[2] = { number & ~mask, sqlite3_column_type(select, 0) };
		u32 key = table__intern_id(&highs, high);

		if (column.first_value + key == packer->next_value)
			add_value(packer, select, high[0]);
		vec_push(cells, (struct cell){ key, number & mask });
	}
	column.key_bits = bits_for(highs.len);
	finish(packer,
	       prepare(packer,
		       "INSERT INTO packed_columns VALUES (NULL, '%s', %" PRId64 ", %u, %u, %d)",
		       table->name, column.first_value, column.key_bits, column.low_bits,
		       column.is_relative));
	return column;
}

static void put_bits(u8 *row, u32 at, u64 bits)
{
	row += at / 8;
	for (bits <<= at % 8; bits; bits >>= 8)
		*row++ |= (u8)bits;
}

/* `cells` has one column after another. */
static void add_chunks(struct packer *packer, const struct table_schema *table,
		       const struct packing *columns, const vec_cell *cells, size_t rows)
{
	size_t width = packing__row_bytes(columns, table->count),
	       chunk_rows = packing__chunk_rows(width);
	AUTO_FREE u8 *bytes = alloc__zeroed(rows, width);

	for (u32 i = 0, at = 0; i < table->count; i++) {
		for (size_t row = 0; row < rows; row++) {
			struct cell cell = cells->items[i * rows + row];

			put_bits(bytes + row * width, at, cell.key);
			put_bits(bytes + row * width, at + columns[i].key_bits, cell.low);
		}
		at += columns[i].key_bits + columns[i].low_bits;
	}
	for (size_t first = 0; !packer->result && first < rows; first += chunk_rows) {
		sqlite3_bind_text(packer->add_chunk, 1, table->name, -1, SQLITE_STATIC);
		sqlite3_bind_int64(packer->add_chunk, 2, (s64)first + 1);
		sqlite3_bind_blob64(packer->add_chunk, 3, bytes + first * width,
				    MIN(rows - first, chunk_rows) * width, SQLITE_STATIC);
		step(packer, packer->add_chunk);
	}
}

static void pack_table(struct packer *packer, const struct table_schema *table, size_t rows)
{
	AUTO_FREE struct packing *columns = alloc__zeroed(table->count, sizeof(*columns));
	AUTO_VEC vec_cell cells = {};
	char *view;

	vec_reserve(&cells, rows * table->count);
	for (size_t i = 0; i < table->count; i++)
		columns[i] = split_column(packer, table, i, &cells);
	if (packer->result)
		return;
	add_chunks(packer, table, columns, &cells, rows);
	finish(packer, prepare(packer, "DROP TABLE %s", table->name));
	execute(packer, view = packing__view(columns, table));
	sqlite3_free(view);
}

static bool has_short_values(struct packer *packer, const struct table_schema *table)
{
	for (size_t i = 0; i < table->count; i++) {
		if (!field__is_integer(&table->fields[i]) &&
		    finish(packer, prepare(packer, "SELECT max(length(CAST(%s AS BLOB))) FROM %s",
					   table->fields[i].name, table->name)) >
			    MAX_PACKED_VALUE_BYTES)
			return false;
	}
	return true;
}

int store__pack(sqlite3 *db)
{
	struct packer packer = { .db = db };

	array_for_each(id, packable) {
		const struct table_schema *table = &schema__tables[*id];
		s64 rows =
			finish(&packer, prepare(&packer, "SELECT count(*) FROM %s", table->name));

		if (rows < LEAST_ROWS || !has_short_values(&packer, table))
			continue;
		if (!packer.next_value)
			begin(&packer);
		pack_table(&packer, table, rows);
	}
	sqlite3_finalize(packer.add_value);
	sqlite3_finalize(packer.add_chunk);
	if (packer.next_value)
		execute(&packer, "COMMIT; VACUUM");
	return packer.result;
}
