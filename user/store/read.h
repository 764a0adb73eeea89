/* From a store that is open to a profile, or NULL. `path` is for messages. */
#pragma once

#include "store/read_windows.h"

/* Checks every row of a store that is no daemon's, and sums these windows, or all for NULL. */
struct profile *store__read_whole(sqlite3 *db, const char *path, const vec_window *windows,
				  struct error *error);

struct summing {
	u32 data_row_limit;  /* if it is above the windows' own */
	bool tallies_notes;  /* else it keeps each distinct one */
	bool scales_weights; /* to the mean period; such a sum cannot be added to another */
	bool is_bare;	     /* without functions' code, types, inlined calls and mappings */
};

/*
 * The sum of some windows of a daemon's store, by id, with only the side rows that they need. Its
 * accesses are a uniform sample of each event's count, on the clock of info.clock_start.
 */
struct profile *store__sum_windows(sqlite3 *db, const char *path, const vec_window *windows,
				   struct summing summing, struct error *error);
/* The same by their ids alone, which ascend. It fails if one is missing. */
struct profile *store__read_windows(sqlite3 *db, const char *path, const vec_u64 *ids,
				    struct summing summing, struct error *error);
