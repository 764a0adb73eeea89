/*
 * Writes one profile into an archive's tables. An entry of its side tables is looked up by what it
 * means, or else added, when the first row needs it.
 */
#pragma once

#include "store/archive.h"
#include "store/rows.h"
#include "store/uses.h"

struct clerk {
	struct row_sink sink;
	struct sql *sql;
	struct uses *uses; /* NULL if it only looks, and changes nothing */
	const struct profile *profile;
	const vec_u8 *details; /* may be shorter than the locations */
	bool from_store;       /* the profile was read from the archive, and has its keys */
	s64 window;	       /* the id to write it with */
	u64 code_allowance;    /* the bytes of new functions that it may still write */
	s64 boot;
	VEC(s64) ids[TABLE_COUNT]; /* by number: 0 if not looked up yet, and -1 if not there */
	s64 bases[TABLE_COUNT];	   /* for a window's own tables, the last id before it */
};

struct clerk clerk__new(struct sql *sql, struct uses *uses, const struct profile *profile);
void clerk__free(struct clerk *clerk);

/* The store's id for an entry; 0 if it only looks and there is none. */
s64 clerk__id(struct clerk *clerk, enum table_id id, u32 number);
/* Writes the window, and what it needs. Returns how many rows are its own. */
u64 clerk__write(struct clerk *clerk);
void clerk__recall(struct clerk *clerk, struct recall *recall);
/* Fills in the names that were left out of the profile because the store has them. */
void clerk__lend_names(struct clerk *clerk, struct profile *profile);

/* For clerk_*.c: */

/* Binds a row's fields to the parameters of their :names, and `extra` to $1 and $2. */
sqlite3_stmt *clerk__bind(struct clerk *clerk, const char *text, enum table_id id,
			  const struct stored *row, const s64 *extra, size_t count);
#define CLERK_BIND(clerk, text, id, row, ...)                                  \
	clerk__bind(clerk, text, id, row, (const s64[]){ 0, __VA_ARGS__ } + 1, \
		    sizeof((const s64[]){ 0, __VA_ARGS__ }) / sizeof(s64) - 1)
#define CLERK_RUN(clerk, ...) \
	sql__first((clerk)->sql, CLERK_BIND(clerk, __VA_ARGS__), &(s64){ 0 }, 1)

/* Returns the new row's id, or 0 if it only looks. */
s64 clerk__insert(struct clerk *clerk, enum table_id id, const struct stored *row);
/* Counts a reference that an update has added. The value is as in a row: a number + 1, or 0. */
void clerk__hold(struct clerk *clerk, enum table_id id, u32 value);
void clerk__set_id(struct clerk *clerk, enum table_id id, u32 number, s64 row);

/* Each finds or adds an entry, and gives the stored one what it lacks. */
s64 clerk__enter(struct clerk *clerk, enum table_id id, u32 number);
s64 clerk__enter_location(struct clerk *clerk, u32 number);
void clerk__write_functions(struct clerk *clerk);
void clerk__write_mappings(struct clerk *clerk);
