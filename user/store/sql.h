/* A connection that keeps its statements, and does nothing more after its first failure. */
#pragma once

#include "store/schema.h"

#define MAX_PARAMETERS 48

struct statement {
	const char *key; /* its text, which is known by where it is */
	sqlite3_stmt *handle;
	/* For whoever binds rows: */
	u8 fields[MAX_PARAMETERS]; /* by parameter: its field + 1, or 0 */
	u8 extras[2];		   /* the parameters $1 and $2, or 0 */
	bool has_fields;
};

/* Statements that are made from the schema, for each table. */
enum template {
	TEMPLATE_INSERT,      /* ?1 is the id, or NULL, and each column has its :name */
	TEMPLATE_LAST_ID,     /* 0 if it is empty */
	TEMPLATE_USES_BY_IDS, /* from ?1 to ?2: the references, in the order of the fields */
	TEMPLATE_DELETE_BY_IDS,
	TEMPLATE_USES_BY_OWNER, /* those whose first field is ?1 */
	TEMPLATE_DELETE_BY_OWNER,
	TEMPLATE_COUNT,
};

struct sql {
	sqlite3 *db;
	struct table statements;
	char *templates[TABLE_COUNT][TEMPLATE_COUNT];
	u32 additions; /* the columns that those have */
	int result;    /* of the first failure */
	int cause;     /* its errno, or 0 */
	char message[256];
};

struct sql sql__new(void);
void sql__close(struct sql *sql);
/* Looks which columns the store has now. No statement may be in use. */
void sql__learn_schema(struct sql *sql);

/* Notes a failure of SQLite's. Returns whether all is still well. */
bool sql__check(struct sql *sql, int result);
/* Notes one of ours. */
void sql__fail(struct sql *sql, int result, int cause, const char *message);
/* Rolls back, and forgets the failure. */
void sql__recover(struct sql *sql);

/* With only the columns that the store has. */
struct table_schema sql__table(const struct sql *sql, enum table_id id);
const char *sql__template(struct sql *sql, enum table_id id, enum template kind);
/* The text must last as long as the connection. NULL after a failure; good until the next call. */
struct statement *sql__statement(struct sql *sql, const char *text);
/* Binds ?1 and on. NULL after a failure. */
sqlite3_stmt *sql__bind(struct sql *sql, const char *text, const s64 *values, size_t count);
/* Whether there is another row. If not, the statement is reset. It takes NULL. */
bool sql__next(struct sql *sql, sqlite3_stmt *statement);
/* Takes `count` numbers from the first row, or zeros, and resets. Returns the first. */
s64 sql__first(struct sql *sql, sqlite3_stmt *statement, s64 *numbers, int count);

#define SQL_BIND(sql, text, ...)                                  \
	sql__bind(sql, text, (const s64[]){ 0, __VA_ARGS__ } + 1, \
		  sizeof((const s64[]){ 0, __VA_ARGS__ }) / sizeof(s64) - 1)
/* Runs a statement on numbers. Yields the first value of its first row, or 0. */
#define SQL_RUN(sql, text, ...) sql__first(sql, SQL_BIND(sql, text, __VA_ARGS__), &(s64){ 0 }, 1)
/* For what runs once, and may be several statements. */
bool sql__exec(struct sql *sql, const char *text);
