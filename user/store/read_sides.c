/* Which side rows the chosen windows need. What is wrong with one shows when it is read. */
#include "base/text.h"
#include "store/reader.h"

/* Rows that nothing refers to, but which belong to a needed one. */
static const struct dependent {
	enum table_id owner, table;
	const char *sql;
} dependents[] = {
	{ TABLE_IMAGES, TABLE_MAPPINGS, "SELECT id FROM mappings WHERE image_id = ?" },
	{ TABLE_TYPES, TABLE_MEMBERS, "SELECT id FROM members WHERE owner_id = ?" },
	{ TABLE_FUNCTIONS, TABLE_CODE_LINES, "SELECT id FROM code_lines WHERE function_id = ?" },
	{ TABLE_FUNCTIONS, TABLE_LABELS, "SELECT id FROM labels WHERE function_id = ?" },
	{ TABLE_LOCATIONS, TABLE_FUNCTIONS,
	  "SELECT f.id FROM locations l CROSS JOIN functions f "
	  "ON f.object_id = l.object_id AND f.start = l.function WHERE l.rowid = ?" },
};

/* A statement whose columns after the first are ids of side rows. */
struct references {
	sqlite3_stmt *select; /* NULL if the table has none */
	enum table_id targets[8];
	int count;
};

struct search {
	struct reader *reader;
	struct references references[TABLE_COUNT];
	sqlite3_stmt *dependents[ARRAY_SIZE(dependents)];
	u32 followed[TABLE_COUNT]; /* how many of the needed rows */
};

static void search__free(struct search *search)
{
	array_for_each(references, search->references)
		sqlite3_finalize(references->select);
	array_for_each(select, search->dependents)
		sqlite3_finalize(*select);
}

static bool prepare_references(struct search *search, enum table_id id)
{
	struct references *references = &search->references[id];
	const struct table_schema *table = &schema__tables[id];
	char columns[256];
	struct writer list = writer__over(columns, sizeof(columns));

	for (const struct field *field = table->fields; field < table->fields + table->count;
	     field++) {
		if (field->type != FIELD_REFERENCE || table__is_of_window(field->detail) ||
		    !reader__wants_field(search->reader, field))
			continue;
		writer__add(&list, ", %s", field->name);
		references->targets[references->count++] = field->detail;
	}
	return !references->count ||
	       reader__prepare(search->reader, id, columns, &references->select);
}

static bool prepare(struct search *search)
{
	struct reader *reader = search->reader;

	for (int id = 0; id < TABLE_COUNT; id++) {
		if (reader__wants(reader, id) && !prepare_references(search, id))
			return false;
	}
	for (size_t i = 0; i < ARRAY_SIZE(dependents); i++) {
		if (reader__wants(reader, dependents[i].table) &&
		    sqlite3_prepare_v2(reader->db, dependents[i].sql, -1, &search->dependents[i],
				       NULL))
			return reader__fail(reader);
	}
	return true;
}

static bool mark(struct reader *reader, sqlite3_stmt *select, int first_column,
		 const enum table_id *targets, int count)
{
	int result;

	while ((result = sqlite3_step(select)) == SQLITE_ROW) {
		for (int i = 0; i < count; i++) {
			sqlite3_value *value = sqlite3_column_value(select, first_column + i);

			if (sqlite3_value_type(value) == SQLITE_INTEGER)
				table__intern(&reader->needed[targets[i]],
					      &(s64){ sqlite3_value_int64(value) });
		}
	}
	return result == SQLITE_DONE || reader__fail(reader);
}

static bool mark_referents(struct search *search, enum table_id id, struct id_range rows)
{
	const struct references *references = &search->references[id];

	if (!references->select)
		return true;
	id_range__bind(rows, references->select);
	return mark(search->reader, references->select, 1, references->targets, references->count);
}

static bool follow(struct search *search, enum table_id id, s64 row)
{
	for (size_t i = 0; i < ARRAY_SIZE(dependents); i++) {
		sqlite3_stmt *select = search->dependents[i];

		if (dependents[i].owner != id || !select)
			continue;
		sqlite3_reset(select);
		sqlite3_bind_int64(select, 1, row);
		if (!mark(search->reader, select, 0, &dependents[i].table, 1))
			return false;
	}
	return mark_referents(search, id, (struct id_range){ row, row });
}

static bool follow_all(struct search *search)
{
	for (bool found_more = true; found_more;) {
		found_more = false;
		for (int id = 0; id < TABLE_COUNT; id++) {
			const struct table *needed = &search->reader->needed[id];

			for (u32 *next = &search->followed[id]; *next < needed->len; ++*next) {
				found_more = true;
				if (!follow(search, id, *(s64 *)table__at(needed, *next)))
					return false;
			}
		}
	}
	return true;
}

bool reader__find_side_rows(struct reader *reader)
{
	CLEANUP(search__free) struct search search = { .reader = reader };
	struct id_range extent;

	if (!prepare(&search))
		return false;
	table__intern(&reader->needed[TABLE_PLACES], &(s64){ UNKNOWN_PLACE + 1 });
	vec_for_each(window, reader->chosen) {
		for (int id = 0; id < TABLE_COUNT; id++) {
			if (table__is_per_window(id) && search.references[id].select &&
			    (!reader__find_extent(reader, window->id, id, &extent) ||
			     !mark_referents(&search, id, extent)))
				return false;
		}
	}
	return follow_all(&search);
}
