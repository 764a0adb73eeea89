/* What a programmer calls the code that a JIT map names. */
#pragma once

#include "base/text.h"

/*
 * V8's "JS:*find /app/a.js:3:14" is "find (/app/a.js:3:14)" in every tier, as in its stack traces,
 * and CPython's "py::find:/app/a.py" is "find (/app/a.py)". Other names stay as they are.
 */
void jit_names__write(const char *name, struct writer *out);
