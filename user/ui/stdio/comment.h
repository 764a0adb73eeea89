/* The lines of a report that begin with '#'. */
#pragma once

#include "base/text.h"

#define REPORT_WIDTH 100
#define COMMENT_BYTES 1024
/* A caveat is printed once it concerns this percentage of the samples. */
#define NOTABLE_PERCENT 1.0
#define INFERRED_FOOTNOTE "* Data inferred, from the loop's next address or the array's start."

/* Writes a comment, wrapped at spaces. */
PRINTF_LIKE(2) void comment(FILE *out, const char *format, ...);

/* Writes them as comments. One that is empty or begins with a blank is a line of a table. */
void notes__write(FILE *out, const vec_string *notes);
