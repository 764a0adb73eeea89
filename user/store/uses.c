#include "store/uses.h"

#include "base/sort.h"
#include "profile/slim.h"

/* A key of the table `uses` is an id with its table's number in the top bits. */
#define ID_BITS 56

struct change {
	s64 key;
	s64 count;
};

/* These numbers are in stores. */
static const enum table_id counted[] = {
	TABLE_LOCATIONS,     TABLE_CONTEXTS, TABLE_PLACES,	 TABLE_IMAGES, TABLE_OBJECTS,
	TABLE_INLINED_CALLS, TABLE_TYPES,    TABLE_SOURCE_FILES, TABLE_FRAMES,
};

/* The rows of `part` go with the row of `whole` that their first field names. */
static const struct {
	enum table_id whole, part;
} parts[] = {
	{ TABLE_TYPES, TABLE_MEMBERS },
	{ TABLE_FUNCTIONS, TABLE_CODE_LINES },
	{ TABLE_FUNCTIONS, TABLE_LABELS },
	{ TABLE_IMAGES, TABLE_MAPPINGS },
};

struct uses uses__new(struct sql *sql)
{
	return (struct uses){ sql, TABLE_OF(struct change) };
}

void uses__free(struct uses *uses)
{
	table__free(&uses->changes);
}

bool uses__holds(enum table_id id, const struct field *field)
{
	if (field->type != FIELD_REFERENCE || table__is_of_window(field->detail))
		return false;
	array_for_each(part, parts) {
		if (part->part == id && field == schema__tables[id].fields)
			return false;
	}
	return true;
}

void uses__add(struct uses *uses, enum table_id id, s64 row, s64 count)
{
	s64 key = row;

	for (size_t i = 0; i < ARRAY_SIZE(counted) && counted[i] != id; i++)
		key += 1LL << ID_BITS;
	((struct change *)table__intern(&uses->changes, &key))->count += count;
}

/* `select` yields the id of each row, and its references. */
static void release(struct uses *uses, enum table_id id, sqlite3_stmt *select)
{
	struct table_schema table = sql__table(uses->sql, id);

	while (sql__next(uses->sql, select)) {
		int column = 0;

		for (size_t i = 0; i < table.count; i++) {
			const struct field *field = &table.fields[i];
			s64 row;

			column += field->type == FIELD_REFERENCE;
			row = uses__holds(id, field) ? sqlite3_column_int64(select, column) : 0;
			if (row)
				uses__add(uses, field->detail, row, -1);
		}
	}
}

static void delete_rows(struct uses *uses, enum table_id id, s64 first, s64 last)
{
	struct sql *sql = uses->sql;

	release(uses, id, SQL_BIND(sql, sql__template(sql, id, TEMPLATE_USES_BY_IDS), first, last));
	SQL_RUN(sql, sql__template(sql, id, TEMPLATE_DELETE_BY_IDS), first, last);
}

static void delete_entry(struct uses *uses, enum table_id id, s64 row)
{
	struct sql *sql = uses->sql;

	array_for_each(part, parts) {
		if (part->whole != id)
			continue;
		release(uses, part->part,
			SQL_BIND(sql, sql__template(sql, part->part, TEMPLATE_USES_BY_OWNER), row));
		SQL_RUN(sql, sql__template(sql, part->part, TEMPLATE_DELETE_BY_OWNER), row);
	}
	delete_rows(uses, id, row, row);
}

/* No row refers to a function. Its code is kept while a location is one of its instructions. */
static void delete_unsampled_function(struct uses *uses, s64 location)
{
	s64 function = SQL_RUN(
		uses->sql,
		"SELECT f.id FROM locations l"
		" JOIN functions f ON f.object_id = l.object_id AND f.start = l.function"
		" WHERE l.id = ?1 AND l.version IS NOT ?2 AND NOT EXISTS (SELECT 1 FROM locations o"
		"  WHERE o.object_id = l.object_id AND o.function = l.function AND o.id != l.id"
		"  AND o.offset BETWEEN l.offset - length(f.bytes) AND l.offset + length(f.bytes))",
		location, FOLDED_CODE);

	if (function)
		delete_entry(uses, TABLE_FUNCTIONS, function);
}

void uses__delete_window(struct uses *uses, s64 window)
{
	struct sql *sql = uses->sql;
	sqlite3_stmt *extents = SQL_BIND(
		sql, "SELECT name, first_id, last_id FROM extents WHERE window_id = ?1", window);

	while (sql__next(sql, extents)) {
		const char *name = (const char *)sqlite3_column_text(extents, 0);

		for (int id = 0; name && id < TABLE_COUNT; id++) {
			if (table__is_of_window(id) && strcmp(schema__tables[id].name, name) == 0)
				delete_rows(uses, id, sqlite3_column_int64(extents, 1),
					    sqlite3_column_int64(extents, 2));
		}
	}
	SQL_RUN(sql, "DELETE FROM extents WHERE window_id = ?1", window);
	SQL_RUN(sql, "DELETE FROM windows WHERE id = ?1", window);
}

static void apply(struct uses *uses, const struct change *change)
{
	enum table_id id = counted[change->key >> ID_BITS];
	s64 row = change->key & ((1LL << ID_BITS) - 1);
	struct sql *sql = uses->sql;

	/* The unknown place is in every store. */
	if (id == TABLE_PLACES && row == UNKNOWN_PLACE + 1)
		return;
	if (change->count > 0) {
		SQL_RUN(sql,
			"INSERT INTO uses VALUES (?1, ?2)"
			" ON CONFLICT (id) DO UPDATE SET count = count + ?2",
			change->key, change->count);
		return;
	}
	SQL_RUN(sql, "UPDATE uses SET count = count + ?2 WHERE id = ?1 AND count + ?2 > 0",
		change->key, change->count);
	if (sqlite3_changes(sql->db))
		return;
	SQL_RUN(sql, "DELETE FROM uses WHERE id = ?1", change->key);
	if (id == TABLE_LOCATIONS)
		delete_unsampled_function(uses, row);
	delete_entry(uses, id, row);
}

static u64 key_of(const void *change)
{
	return ((const struct change *)change)->key;
}

void uses__settle(struct uses *uses)
{
	/* The first round has every gain, so a count that comes down to 0 stays there. */
	while (uses->changes.len && !uses->sql->result) {
		CLEANUP(table__free) struct table round = uses->changes;

		uses->changes = TABLE_OF(struct change);
		sort__by_key(round.records, round.len, round.record_size, key_of);
		table_for_each(struct change, change, &round) {
			if (change->count)
				apply(uses, change);
		}
	}
}
