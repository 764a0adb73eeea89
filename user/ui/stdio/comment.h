/* The lines of a report that begin with '#'. */
#pragma once

#include "base/base.h"

#define REPORT_WIDTH 100
#define COMMENT_BYTES 1024
/* A caveat is printed once it concerns this percentage of the samples. */
#define NOTABLE_PERCENT 1.0

/* Writes a comment, wrapped at spaces. */
PRINTF_LIKE(2) void comment(FILE *out, const char *format, ...);

static inline const char *plural(u64 count)
{
	return count == 1 ? "" : "s";
}
