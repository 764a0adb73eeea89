/* A profile in a SQLite file; docs/store.md has the tables. */
#pragma once

#include "base/moment.h"
#include "profile/profile.h"

#define STORE_VERSION_WITHOUT_SITES 1
/* It may have places that only their allocation site tells apart. */
#define STORE_VERSION_WITH_SITES 2
/* A daemon's. An earlier reader would take its folded locations for instructions. */
#define STORE_VERSION_OF_DAEMON 3
/* Of either kind. Its other rows have stacks too, and a stack may end in a mark. */
#define STORE_VERSION_WITH_STACKS 4
#define STORE_VERSION STORE_VERSION_WITH_STACKS

/* Of the files that SQLite keeps beside a store. */
#define LOG_SUFFIX "-wal"
#define LOG_INDEX_SUFFIX "-shm"
#define JOURNAL_SUFFIX "-journal"

/* Whether a file that begins with these 8 bytes is meant to be a SQLite database. */
bool store__has_magic(const u8 bytes[8]);

/* How the error starts when a range, or a whole store, has no window. */
#define NO_WINDOWS_PHRASE "nothing was sampled"

/* A part of a store to read. */
struct excerpt {
	struct wall_range range;
	u32 data_row_limit; /* past which the sum of several windows gets coarser addresses */
	bool stands_alone;  /* it will be merged with no other, so weights can be evened out */
	struct profile *profile;
};

/*
 * Reads each excerpt's profile from one snapshot, or none. A window belongs to the range that has
 * its middle; a range that has no middle gets the windows that overlap it. It fails if two
 * excerpts would share a window. It writes nothing, and needs only to read the file.
 */
bool store__read_excerpts(const char *path, struct excerpt *excerpts, size_t count,
			  struct error *error);

/* A store that is yet to be written. */
struct draft;

/* Checks now that `path` can be written, so that a bad one costs no run. NULL if it cannot. */
struct draft *draft__open(const char *path, struct error *error);
/* Puts the whole profile at the path, or nothing. What was there becomes PATH.old. */
bool draft__commit(struct draft *draft, const struct profile *profile, struct error *error);
/* Leaves no trace of one that was not committed. */
void draft__close(struct draft **draft);
