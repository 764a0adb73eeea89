/* C++ and Rust names, as programmers wrote them. */
#pragma once

/* A new string: the readable name without parameter types, or a copy if it is not mangled. */
char *demangle(const char *name);
/* A new string: a C++ name with its parameter types. NULL for any other. */
char *demangle__signature(const char *name);
