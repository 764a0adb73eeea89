#include "store/sql.h"

#include <errno.h>

struct sql sql__new(void)
{
	return (struct sql){ .statements = TABLE_OF(struct statement),
			     .additions = ~(u32)ADDED_STACKS };
}

static void forget_statements(struct sql *sql)
{
	table_for_each(struct statement, statement, &sql->statements)
		sqlite3_finalize(statement->handle);
	table__free(&sql->statements);
	for (int id = 0; id < TABLE_COUNT; id++) {
		array_for_each(text, sql->templates[id])
			sqlite3_free(*text);
	}
	sql->statements = TABLE_OF(struct statement);
	memset(sql->templates, 0, sizeof(sql->templates));
}

void sql__close(struct sql *sql)
{
	forget_statements(sql);
	sqlite3_close(sql->db);
	*sql = sql__new();
}

void sql__learn_schema(struct sql *sql)
{
	forget_statements(sql);
	/* A daemon's store has always had the other groups. */
	sql->additions = schema__additions(sql->db) | ~(u32)ADDED_STACKS;
}

void sql__fail(struct sql *sql, int result, int cause, const char *message)
{
	if (sql->result)
		return;
	sql->result = result;
	sql->cause = cause;
	snprintf(sql->message, sizeof(sql->message), "%s", message);
}

/* SQLite does not keep the errno of a commit that failed. */
static int cause_of(const struct sql *sql, int result)
{
	if (result != SQLITE_IOERR && result != SQLITE_CANTOPEN)
		return 0;
	return errno == EFBIG || errno == EDQUOT || errno == ENOSPC ? errno
								    : sqlite3_system_errno(sql->db);
}

bool sql__check(struct sql *sql, int result)
{
	int cause = cause_of(sql, result);

	if (result)
		sql__fail(sql, result, cause, sqlite3_errmsg(sql->db));
	return !sql->result;
}

void sql__recover(struct sql *sql)
{
	table_for_each(struct statement, statement, &sql->statements)
		sqlite3_reset(statement->handle);
	if (!sqlite3_get_autocommit(sql->db))
		sqlite3_exec(sql->db, "ROLLBACK", NULL, NULL, NULL);
	sql->result = sql->cause = 0;
}

static void add_fields(sqlite3_str *text, const struct table_schema *table, const char *prefix,
		       bool only_references)
{
	for (size_t i = 0; i < table->count; i++) {
		if (!only_references || table->fields[i].type == FIELD_REFERENCE)
			sqlite3_str_appendf(text, ", %s%s", prefix, table->fields[i].name);
	}
}

static char *make_template(const struct table_schema *table, enum template kind)
{
	sqlite3_str *text = sqlite3_str_new(NULL);

	if (kind == TEMPLATE_INSERT) {
		sqlite3_str_appendf(text, "INSERT INTO %s (id", table->name);
		add_fields(text, table, "", false);
		sqlite3_str_appendall(text, ") VALUES (?1");
		add_fields(text, table, ":", false);
		sqlite3_str_appendall(text, ")");
	} else if (kind == TEMPLATE_LAST_ID) {
		sqlite3_str_appendf(text, "SELECT max(id) FROM %s", table->name);
	} else if (kind == TEMPLATE_USES_BY_IDS || kind == TEMPLATE_USES_BY_OWNER) {
		sqlite3_str_appendall(text, "SELECT id");
		add_fields(text, table, "", true);
		sqlite3_str_appendf(text, " FROM %s", table->name);
	} else {
		sqlite3_str_appendf(text, "DELETE FROM %s", table->name);
	}
	if (kind == TEMPLATE_USES_BY_IDS || kind == TEMPLATE_DELETE_BY_IDS)
		sqlite3_str_appendall(text, " WHERE id BETWEEN ?1 AND ?2");
	else if (kind == TEMPLATE_USES_BY_OWNER || kind == TEMPLATE_DELETE_BY_OWNER)
		sqlite3_str_appendf(text, " WHERE %s = ?1", table->fields[0].name);
	return sqlite3_str_finish(text);
}

struct table_schema sql__table(const struct sql *sql, enum table_id id)
{
	struct table_schema table = schema__tables[id];

	/* ALTER TABLE adds columns at the end. */
	while (!field__is_in(&table.fields[table.count - 1], sql->additions))
		table.count--;
	return table;
}

const char *sql__template(struct sql *sql, enum table_id id, enum template kind)
{
	struct table_schema table = sql__table(sql, id);
	char **text = &sql->templates[id][kind];

	*text = *text ?: make_template(&table, kind);
	if (!*text)
		sql__fail(sql, SQLITE_NOMEM, 0, "out of memory");
	return *text;
}

struct statement *sql__statement(struct sql *sql, const char *text)
{
	struct statement *statement = sql->result ? NULL : table__intern(&sql->statements, &text);

	if (statement && !statement->handle)
		sql__check(sql, sqlite3_prepare_v3(sql->db, text, -1, SQLITE_PREPARE_PERSISTENT,
						   &statement->handle, NULL));
	return sql->result ? NULL : statement;
}

sqlite3_stmt *sql__bind(struct sql *sql, const char *text, const s64 *values, size_t count)
{
	struct statement *statement = sql__statement(sql, text);

	for (size_t i = 0; statement && i < count; i++)
		sql__check(sql, sqlite3_bind_int64(statement->handle, (int)i + 1, values[i]));
	return statement && !sql->result ? statement->handle : NULL;
}

bool sql__next(struct sql *sql, sqlite3_stmt *statement)
{
	if (!statement)
		return false;
	errno = 0;
	if (!sql->result && sqlite3_step(statement) == SQLITE_ROW)
		return true;
	sql__check(sql, sqlite3_reset(statement));
	return false;
}

s64 sql__first(struct sql *sql, sqlite3_stmt *statement, s64 *numbers, int count)
{
	bool has_row = sql__next(sql, statement);

	for (int i = 0; i < count; i++)
		numbers[i] = has_row ? sqlite3_column_int64(statement, i) : 0;
	if (has_row)
		sql__check(sql, sqlite3_reset(statement));
	return numbers[0];
}

bool sql__exec(struct sql *sql, const char *text)
{
	return !sql->result && sql__check(sql, sqlite3_exec(sql->db, text, NULL, NULL, NULL));
}
