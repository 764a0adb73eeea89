#include "store/windows.h"

#include "store/open.h"
#include "store/read.h"

bool windows__list(const char *path, s64 after, window_entries *entries, struct error *error)
{
	CLEANUP(cleanup_database) sqlite3 *db = store__open_own(path, error);
	AUTO_VEC vec_window windows = {};

	if (!db || !windows__scan(db, path, (struct id_range){ after, INT64_MAX }, &windows, error))
		return false;
	vec_for_each(window, &windows) {
		if (window->id != after && !window->rolled_up)
			vec_push(entries,
				 (struct window_entry){ window->id,
							{ window->start, window->duration } });
	}
	return true;
}

struct profile *windows__read(const char *path, s64 id, struct error *error)
{
	CLEANUP(cleanup_database) sqlite3 *db = store__open_own(path, error);
	AUTO_VEC vec_window found = {};

	if (!db || !windows__scan(db, path, (struct id_range){ id, id }, &found, error))
		return NULL;
	/* A rolled-up window has the id of its first part. */
	if (found.len == 1 && !found.items->rolled_up)
		return store__sum_windows(db, path, &found, (struct summing){}, error);
	error__set(error, false, "window %" PRId64 " of %s has been %s", id, path,
		   found.len ? "rolled up" : "dropped or rolled up");
	return NULL;
}
