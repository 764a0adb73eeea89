/* Opens a file that claims to be a store, without trusting or changing it. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"
#include "store/schema.h"

/* A store of a known format, inside a read transaction. */
struct snapshot {
	sqlite3 *db;
	int fd; /* it holds a lock, which keeps a writer that stops from removing its log */
	char *real_path;
	struct stat status; /* of the file, before SQLite read it */
	/* The side file that was missing, so that SQLite takes no locks; or NULL. */
	const char *lacked;
};

/* Close it after a failure too. */
bool snapshot__open(struct snapshot *snapshot, const char *path, struct error *error);
/* Whether a writer started meanwhile, so that nothing which was read can be trusted. */
bool snapshot__was_disturbed(const struct snapshot *snapshot);
void snapshot__close(struct snapshot *snapshot);

/* For a store that this process writes: only SQLite touches the file. NULL if it cannot. */
sqlite3 *store__open_own(const char *path, struct error *error);

/* Turns off views and virtual tables, which could pose as one of our tables and never end. */
void store__distrust(sqlite3 *db);

/* Both yield false. The second explains SQLite's last error. */
PRINTF_LIKE(3)
bool store__fail_damaged(const char *path, struct error *error, const char *format, ...);
bool store__fail_reading(const char *path, sqlite3 *db, struct error *error);
