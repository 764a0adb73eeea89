/* C++ and Rust names, as programmers wrote them. */
#pragma once

/* A new string: the readable name without parameter types, or a copy if it is not mangled. */
char *demangle(const char *name);
