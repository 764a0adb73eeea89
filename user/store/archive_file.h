/* The files of an archive: making, checking and locking them, and the room that they take. */
#pragma once

#include "base/error.h"
#include "store/sql.h"

struct archive_file {
	char *path; /* as it was given */
	char *real; /* with no link in it */
	int lock;
	int fd; /* open for as long as the connection is, since closing it would drop its locks */
	struct sql sql;
	u64 page_bytes;
	u64 logged_pages; /* since the log last began anew */
	bool log_is_held; /* by a reader, when we last tried to empty it */
};

/* Close it even if this fails. It must stay where it is. */
bool archive_file__open(struct archive_file *file, const char *path, struct error *error);
void archive_file__close(struct archive_file *file);

/* Of PATH with a suffix, which may be "". */
u64 archive_file__bytes(const struct archive_file *file, const char *suffix);
/* Commits, once the disk has set aside what the file will grow by. */
bool archive_file__commit(struct archive_file *file);
/* Moves the log into the file. It keeps its blocks, which on a full disk others would take. */
void archive_file__restart_log(struct archive_file *file);
/* Does so if it has over `bytes`, and cuts it if it takes over twice that. */
void archive_file__empty_log(struct archive_file *file, u64 bytes);

bool archive_file__is_full(const struct archive_file *file);
/* Explains the connection's failure, rolls back, and yields false. */
bool archive_file__fail(struct archive_file *file, struct error *error);
