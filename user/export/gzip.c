#include "export/gzip.h"

#include <zlib.h>

#define CHUNK_BYTES 16384
/* zlib's largest window, plus its switch for a gzip header. */
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define DEFAULT_MEMORY_LEVEL 8

struct gzip {
	FILE *out;
	vec_u8 *memory; /* if there is no stream */
	z_stream stream;
	size_t pending;
	u8 input[CHUNK_BYTES];
};

static void *allocate(void *context UNUSED, unsigned count, unsigned size)
{
	return alloc__zeroed(count, size);
}

static void release(void *context UNUSED, void *memory)
{
	free(memory);
}

struct gzip *gzip__begin(FILE *out)
{
	struct gzip *gzip = NEW(struct gzip);

	gzip->out = out;
	/* With these, zlib has no way left to fail. */
	gzip->stream = (z_stream){ .zalloc = allocate, .zfree = release };
	deflateInit2(&gzip->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
		     DEFAULT_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
	return gzip;
}

struct gzip *gzip__begin_in_memory(vec_u8 *bytes)
{
	struct gzip *gzip = gzip__begin(NULL);

	gzip->memory = bytes;
	return gzip;
}

static void emit(struct gzip *gzip, const u8 *bytes, size_t size)
{
	if (gzip->out)
		fwrite(bytes, 1, size, gzip->out);
	else
		vec_splice(gzip->memory, gzip->memory->len, 0, bytes, size);
}

static void compress_pending(struct gzip *gzip, int flush)
{
	u8 output[CHUNK_BYTES];

	gzip->stream.next_in = gzip->input;
	gzip->stream.avail_in = gzip->pending;
	gzip->pending = 0;
	do {
		gzip->stream.next_out = output;
		gzip->stream.avail_out = sizeof(output);
		deflate(&gzip->stream, flush);
		emit(gzip, output, sizeof(output) - gzip->stream.avail_out);
	} while (!gzip->stream.avail_out);
}

void gzip__write(struct gzip *gzip, const u8 *bytes, size_t size)
{
	while (size) {
		size_t taken = MIN(size, sizeof(gzip->input) - gzip->pending);

		memcpy(gzip->input + gzip->pending, bytes, taken);
		gzip->pending += taken;
		bytes += taken;
		size -= taken;
		if (gzip->pending == sizeof(gzip->input))
			compress_pending(gzip, Z_NO_FLUSH);
	}
}

void gzip__end(struct gzip *gzip)
{
	compress_pending(gzip, Z_FINISH);
	deflateEnd(&gzip->stream);
	free(gzip);
}
