/* What a daemon's store has beyond a recording's tables. */
#pragma once

#include "store/schema.h"

/* Makes an empty database a daemon's store with no window. Returns SQLite's result code. */
int archive_schema__create(sqlite3 *db);
