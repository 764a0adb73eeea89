/* One value, between its member of struct stored and its column. */
#pragma once

#include "store/schema.h"

/* What the values of a store that is being read can refer to. */
struct referents {
	struct strings *strings;
	VEC(s64) ids[TABLE_COUNT]; /* of the rows so far, ascending */
};

/* Returns SQLite's result code. The row must outlive the statement's next step. */
int field__bind(const struct field *field, const struct stored *row, sqlite3_stmt *statement,
		int index);
/* False if the field cannot have this value. A blob lives as long as the value. */
bool field__read(const struct field *field, struct stored *row, sqlite3_value *value,
		 const struct referents *referents);
