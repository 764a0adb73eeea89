/* The markup, style and script around a page's data. */
#pragma once

#include "base/base.h"

/* Writes all that comes before the data, and returns the stream to write that to, as JSON. */
FILE *document__begin(FILE *out);
/* Closes that stream, and writes the rest. */
void document__end(FILE *out, FILE *data);
