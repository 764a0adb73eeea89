/*
 * Counts the references to each row of the side tables, so that a row goes with its last user,
 * and no search through the store is ever needed. A transaction's changes are added up first.
 */
#pragma once

#include "store/sql.h"

struct uses {
	struct sql *sql;
	struct table changes;
};

struct uses uses__new(struct sql *sql);
void uses__free(struct uses *uses);

/* Whether this field holds on to the row that it refers to. One's owner is not held. */
bool uses__holds(enum table_id id, const struct field *field);

void uses__add(struct uses *uses, enum table_id id, s64 row, s64 count);
void uses__delete_window(struct uses *uses, s64 window);
/* Stores the changes, and deletes the rows that nothing refers to any more. */
void uses__settle(struct uses *uses);
