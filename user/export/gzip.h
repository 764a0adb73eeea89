/* Compresses into a stream, in gzip's format. Write errors stay in the stream. */
#pragma once

#include "base/base.h"

struct gzip;

struct gzip *gzip__begin(FILE *out);
void gzip__write(struct gzip *gzip, const u8 *bytes, size_t size);
/* Writes the rest, and frees it. */
void gzip__end(struct gzip *gzip);
