/* What a programmer calls the code that a JIT map names. */
#pragma once

#include "base/text.h"

/*
 * V8's "JS:*find /app/a.js:3:14" is "find (/app/a.js:3:14)" in every tier, as in its stack traces,
 * and CPython's "py::find:/app/a.py" is "find (/app/a.py)". Other names stay as they are.
 */
void jit_names__write(const char *name, struct writer *out);
/* Such a name without its source, or its type, class and parameters: "find". */
void jit_names__write_bare(const char *name, struct writer *out);
/*
 * Takes out of such a name what differs between two runs: the line and column of a function that
 * has a name, and the number and address in the class of a Java lambda.
 */
void jit_names__steady(char *name);
