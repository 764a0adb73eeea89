#include "store/clerk.h"

#include "store/field.h"

static s64 id_of_referent(struct clerk *clerk, const struct field *field, const struct stored *row)
{
	u32 value;

	memcpy(&value, (const char *)row + field->offset, sizeof(value));
	if (field->nullable && value == field->null)
		return 0;
	value -= (u32)field->null + 1;
	if (field->detail == TABLE_WINDOWS)
		return clerk->window;
	if (table__is_of_window(field->detail))
		return clerk->bases[field->detail] + 1 + value;
	return clerk__id(clerk, field->detail, value) ?: -1;
}

static void find_fields(struct statement *statement, const struct table_schema *table)
{
	for (int at = 0; at < sqlite3_bind_parameter_count(statement->handle); at++) {
		const char *name = sqlite3_bind_parameter_name(statement->handle, at + 1);

		for (size_t i = 0; name && i < table->count; i++) {
			if (strcmp(table->fields[i].name, name + 1) == 0)
				statement->fields[at] = i + 1;
		}
		if (name && name[0] == '$')
			statement->extras[name[1] - '1'] = at + 1;
	}
	statement->has_fields = true;
}

/* `referents` gets, by parameter, the id that a reference has. */
static sqlite3_stmt *bind_row(struct clerk *clerk, const char *text, enum table_id id,
			      const struct stored *row, s64 referents[MAX_PARAMETERS])
{
	const struct table_schema *table = &schema__tables[id];
	struct statement *kept = sql__statement(clerk->sql, text), statement;
	int count, result = SQLITE_OK;

	if (!kept)
		return NULL;
	if (!kept->has_fields)
		find_fields(kept, table);
	statement = *kept;
	count = sqlite3_bind_parameter_count(statement.handle);
	/* Looking up a frame's caller takes this same statement, so that comes first. */
	for (int at = 0; at < count; at++) {
		u8 field = statement.fields[at];

		if (field && table->fields[field - 1].type == FIELD_REFERENCE)
			referents[at] = id_of_referent(clerk, &table->fields[field - 1], row);
	}
	for (int at = 0; !result && at < count; at++) {
		u8 field = statement.fields[at];

		if (field && table->fields[field - 1].type != FIELD_REFERENCE)
			result = field__bind(&table->fields[field - 1], row, statement.handle,
					     at + 1);
		else if (field && referents[at])
			result = sqlite3_bind_int64(statement.handle, at + 1, referents[at]);
		else
			result = sqlite3_bind_null(statement.handle, at + 1);
	}
	return sql__check(clerk->sql, result) ? statement.handle : NULL;
}

sqlite3_stmt *clerk__bind(struct clerk *clerk, const char *text, enum table_id id,
			  const struct stored *row, const s64 *extra, size_t count)
{
	s64 referents[MAX_PARAMETERS] = {};
	sqlite3_stmt *handle = bind_row(clerk, text, id, row, referents);
	const struct statement *statement = sql__statement(clerk->sql, text);

	for (size_t i = 0; statement && i < count; i++) {
		if (statement->extras[i])
			sqlite3_bind_int64(handle, statement->extras[i], extra[i]);
	}
	return handle;
}

s64 clerk__insert(struct clerk *clerk, enum table_id id, const struct stored *row)
{
	const struct table_schema *table = &schema__tables[id];
	s64 referents[MAX_PARAMETERS] = {};
	sqlite3_stmt *insert;

	if (!clerk->uses)
		return 0;
	insert =
		bind_row(clerk, sql__template(clerk->sql, id, TEMPLATE_INSERT), id, row, referents);
	if (!insert)
		return 0;
	if (id == TABLE_WINDOWS)
		sqlite3_bind_int64(insert, 1, clerk->window);
	sql__next(clerk->sql, insert);
	for (size_t i = 0; i < table->count; i++) {
		if (uses__holds(id, &table->fields[i]) && referents[i + 1] > 0)
			uses__add(clerk->uses, table->fields[i].detail, referents[i + 1], 1);
	}
	return sqlite3_last_insert_rowid(clerk->sql->db);
}

void clerk__hold(struct clerk *clerk, enum table_id id, u32 value)
{
	s64 row = value ? clerk__id(clerk, id, value - 1) : 0;

	if (row)
		uses__add(clerk->uses, id, row, 1);
}

void clerk__set_id(struct clerk *clerk, enum table_id id, u32 number, s64 row)
{
	while (clerk->ids[id].len <= number)
		vec_push(&clerk->ids[id], 0);
	clerk->ids[id].items[number] = row ?: -1;
}

static bool has_looked_up(const struct clerk *clerk, enum table_id id, u32 number)
{
	return number < clerk->ids[id].len && clerk->ids[id].items[number];
}

/* From the outermost on, so that a deep stack takes no deep recursion. */
static void enter_frames(struct clerk *clerk, u32 stack)
{
	AUTO_VEC vec_u32 numbers = {};

	for (; stack && !has_looked_up(clerk, TABLE_FRAMES, stack - 1);
	     stack = profile__frame(clerk->profile, stack)->callers)
		vec_push(&numbers, stack - 1);
	while (numbers.len) {
		u32 number = numbers.items[--numbers.len];

		clerk__set_id(clerk, TABLE_FRAMES, number,
			      clerk__enter(clerk, TABLE_FRAMES, number));
	}
}

s64 clerk__id(struct clerk *clerk, enum table_id id, u32 number)
{
	if (id == TABLE_FRAMES)
		enter_frames(clerk, number + 1);
	else if (!has_looked_up(clerk, id, number))
		clerk__set_id(clerk, id, number,
			      id == TABLE_LOCATIONS ? clerk__enter_location(clerk, number)
						    : clerk__enter(clerk, id, number));
	return MAX(clerk->ids[id].items[number], 0);
}

static void take(struct row_sink *sink, enum table_id id, const struct stored *row)
{
	struct clerk *clerk = (struct clerk *)sink;
	bool is_known = id == TABLE_SOURCE_FILES ||
			(id == TABLE_DATA_SOURCES &&
			 CLERK_RUN(clerk, "SELECT 1 FROM data_sources WHERE data_src = :data_src",
				   id, row));

	if (!is_known)
		clerk__insert(clerk, id, row);
}

struct clerk clerk__new(struct sql *sql, struct uses *uses, const struct profile *profile)
{
	const char *boot = profile->info.boot_id ?: "";

	return (struct clerk){ .sink = row_sink__new(take),
			       .sql = sql,
			       .uses = uses,
			       .profile = profile,
			       .boot = (s64)(hash__text(boot) >> 32) };
}

void clerk__free(struct clerk *clerk)
{
	row_sink__free(&clerk->sink);
	array_for_each(ids, clerk->ids)
		vec_free(ids);
}

static u64 write_extent(struct clerk *clerk, enum table_id id)
{
	u32 count = id == TABLE_WINDOWS ? 0 : clerk->sink.counts[id];
	sqlite3_stmt *insert;

	if (!count)
		return 0;
	insert = SQL_BIND(clerk->sql, "INSERT INTO extents VALUES (?1, ?4, ?2, ?3)", clerk->window,
			  clerk->bases[id] + 1, clerk->bases[id] + count);
	if (insert)
		sqlite3_bind_text(insert, 4, schema__tables[id].name, -1, SQLITE_STATIC);
	sql__next(clerk->sql, insert);
	return count;
}

u64 clerk__write(struct clerk *clerk)
{
	struct sql *sql = clerk->sql;
	u64 rows = 0;

	for (int id = 0; id < TABLE_COUNT; id++) {
		if (table__is_of_window(id))
			clerk->bases[id] = SQL_RUN(sql, sql__template(sql, id, TEMPLATE_LAST_ID));
	}
	rows__put_window(&clerk->sink, clerk->profile);
	for (size_t i = 0; i < clerk->profile->events.len; i++) {
		u64 period = clerk->profile->events.items[i]->weighted_period;

		if (period)
			SQL_RUN(sql, "UPDATE events SET weighted_period = ?2 WHERE id = ?1",
				clerk->bases[TABLE_EVENTS] + 1 + (s64)i, (s64)period);
	}
	clerk__write_functions(clerk);
	clerk__write_mappings(clerk);
	for (int id = 0; id < TABLE_COUNT; id++)
		rows += table__is_of_window(id) ? write_extent(clerk, id) : 0;
	return rows;
}
