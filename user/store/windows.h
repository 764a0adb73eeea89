/* Single windows of a store that this process has open as an archive, for any of its threads. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct window_entry {
	s64 id;
	struct time_slot slot;
};
typedef VEC(struct window_entry) window_entries;

/* Adds those with ids above `after` that are as they were appended, not rolled up, by id. */
bool windows__list(const char *path, s64 after, window_entries *entries, struct error *error);
/* One window with its names, or NULL. */
struct profile *windows__read(const char *path, s64 id, struct error *error);
