/* The containers of C, C++ and Rust, whose code looks like that of any other owner of memory. */
#pragma once

#include <stdbool.h>

/* Whether a function allocates only on its caller's behalf. `symbol` is mangled, or NULL. */
bool library_names__has(const char *file_name, const char *symbol);
/* Whether a symbol, or NULL, is that of a C++ constructor, of any class. */
bool library_names__is_constructor(const char *symbol);
/* Whether a symbol, or NULL, is that of the function through which libstdc++ throws one. */
bool library_names__is_length_error(const char *symbol);
/* Whether such an error's message is that of a method that reallocates a vector. */
bool library_names__is_vector_growth(const char *message);
