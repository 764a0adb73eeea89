/* A function that can fail returns false or NULL, and leaves one sentence in a struct error. */
#pragma once

#include "base/base.h"

struct error {
	char message[512];
	bool usage; /* the command line is at fault */
};

PRINTF_LIKE(3) void error__set(struct error *error, bool usage, const char *format, ...);

/* Both yield false, for `return fail(error, ...)`. */
#define fail(error, ...) (error__set(error, false, __VA_ARGS__), false)
#define fail_usage(error, ...) (error__set(error, true, __VA_ARGS__), false)
