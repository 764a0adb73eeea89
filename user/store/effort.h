/*
 * Keeps the cost of reading a store in proportion to its size. SQLite does not: rows and trees may
 * share pages in a damaged file, and a column's default is stored once for any number of rows.
 */
#pragma once

#include "store/schema.h"

/* The bytes of names and code that rows may yet yield. */
struct allowance {
	u64 plain, unpacked;
};

struct allowance allowance__of(sqlite3 *db);
/* Takes the size of a text or a blob from one of those. False if it has too little. */
bool allowance__take(u64 *left, sqlite3_value *value);

struct effort {
	sqlite3 *db;
	s64 rounds_left; /* negative once a statement was interrupted */
};

/* Until effort__end(), interrupts statements once they have taken more steps than the file can
 * need. */
void effort__begin(struct effort *effort, sqlite3 *db);
void effort__end(struct effort *effort);
