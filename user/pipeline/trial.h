/* Tries a source for real, on memtrace itself. */
#pragma once

#include "base/error.h"

/* `index` is the source's place in the table. Fails with the reason, and what to do. */
bool trial__run(size_t index, struct error *error);
