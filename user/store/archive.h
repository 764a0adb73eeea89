/*
 * A store that grows: windows are appended, rolled up and dropped while others read it.
 *
 * Closing any descriptor of a file drops the process's POSIX locks on it. So while an archive is
 * open, this process may open its file only through SQLite.
 */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct archive;

/* Creates the store, or continues it. NULL if it cannot, or another process has it. */
struct archive *archive__open(const char *path, struct error *error);
void archive__close(struct archive **archive);

/* How much is known of a location. Each includes those before it. */
enum known_detail {
	DETAIL_NONE,
	DETAIL_NAMES,  /* symbol and instruction */
	DETAIL_SOURCE, /* lines and types, if its DWARF has any */
};

/* What the store has of a window's side tables, so that nobody looks it up again. */
struct recall {
	vec_u8 details;	 /* enum known_detail, by location */
	vec_u8 has_code; /* by location: whether the store has its function's code */
	/* By location: the window is over its quota, and only this one's symbol will be kept. */
	vec_u8 fleeting;
};

/* The window's objects must have their build ids, and its locations their bytes. */
void archive__recall(struct archive *archive, const struct profile *window, struct recall *recall);
void recall__free(struct recall *recall);

/*
 * Commits all of a window, or nothing. `details` has an enum known_detail for each location: what
 * the window itself says of it. The store keeps whichever is more. After a failure, such as a full
 * disk, it can be called again. A window with more rows than its quota is stored slimmed.
 */
bool archive__append(struct archive *archive, const struct profile *window, const vec_u8 *details,
		     struct error *error);

struct retention {
	u64 retain;	/* nanoseconds */
	u64 max_bytes;	/* of all its files */
	bool is_lavish; /* only max_bytes bounds fresh windows, and not a size for each day */
};

/*
 * Rolls up and drops what is due at `now`, in nanoseconds since 1970. It does a bounded amount of
 * work, and sets `more` if some is left. Appends keep to the `retention` of the latest call.
 */
bool archive__tend(struct archive *archive, const struct retention *retention, u64 now, bool *more,
		   struct error *error);

struct archive_stats {
	u64 bytes;
	u64 log_bytes; /* the part of those in its write-ahead log, which a reader can hold back */
	u64 windows;
	s64 last_window; /* its id, which is above all that it ever had; 0 if there was none */
	u64 oldest_time; /* 0 if it is empty */
	/* Windows, since it was opened: */
	u64 slimmed;
	u64 rolled_up;
	u64 expired;
	u64 evicted; /* to stay under max_bytes, or to make room on a full disk */
};

struct archive_stats archive__stats(const struct archive *archive);
/* The whole length of the gaps between windows, or up to `now`, that ended within `span` of it. */
u64 archive__recent_gaps(struct archive *archive, u64 span, u64 now);

/* A number that the store keeps under a name, such as the last window pushed; else 0. */
s64 archive__mark(struct archive *archive, const char *name);
bool archive__set_mark(struct archive *archive, const char *name, s64 value, struct error *error);
