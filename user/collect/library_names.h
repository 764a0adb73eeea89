/* The containers of C++ and Rust, whose code looks like that of any other owner of memory. */
#pragma once

#include <stdbool.h>

/* Whether a function allocates only on its caller's behalf. `symbol` is mangled, or NULL. */
bool library_names__has(const char *file_name, const char *symbol);
