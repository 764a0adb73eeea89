/* From a profile to the bytes of a store. */
#pragma once

#include "base/error.h"
#include "store/schema.h"

/* A database in memory whose one window is the profile, or NULL. */
sqlite3 *store__build(const struct profile *profile, struct error *error);
