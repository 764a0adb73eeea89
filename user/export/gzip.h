/* Compresses into a stream, in gzip's format. Write errors stay in the stream. */
#pragma once

#include "base/vec.h"

struct gzip;

struct gzip *gzip__begin(FILE *out);
/* Appends to `bytes` instead. */
struct gzip *gzip__begin_in_memory(vec_u8 *bytes);
void gzip__write(struct gzip *gzip, const u8 *bytes, size_t size);
/* Writes the rest, and frees it. */
void gzip__end(struct gzip *gzip);
