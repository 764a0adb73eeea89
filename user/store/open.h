/* Opens a file that claims to be a store, without trusting or changing it. */
#pragma once

#include "base/error.h"
#include "store/schema.h"

/* A store of a known format, inside a read transaction; or NULL. */
sqlite3 *store__open(const char *path, struct error *error);

/* Both yield false. The second explains SQLite's last error. */
PRINTF_LIKE(3)
bool store__fail_damaged(const char *path, struct error *error, const char *format, ...);
bool store__fail_reading(const char *path, sqlite3 *db, struct error *error);
