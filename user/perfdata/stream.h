/* The records of one file or pipe in the order they were written, with zstd's unpacked. */
#pragma once

#include "perfdata/format.h"

#define UNTIL_THE_END UINT64_MAX
/* Past this much damage in a row, no more records are looked for: a pipe may have no end. */
#define MAX_DAMAGE_BYTES (256 << 20)

struct window {
	u8 *bytes;
	size_t at, length;
};

struct stream {
	int fd;
	bool seekable;
	u64 offset; /* of the first byte that is not in `plain` yet */
	u64 end;
	bool whole; /* a header says where it ends, and all of it is there */
	struct window plain;
	u64 payload; /* bytes that follow the last record, and are no part of it */

	struct ZSTD_DCtx_s *zstd;
	struct cursor packed; /* in `plain` */
	bool zstd_has_more;
	struct window unpacked;
	u64 packed_bytes, unpacked_bytes;

	bool ended;
	/* What went wrong. */
	bool cut;
	int read_errno;
	u64 damaged_at; /* the first place, or 0 */
	u64 damaged_bytes;
	bool gave_up; /* after MAX_DAMAGE_BYTES */
	const char *zstd_failure;
};

/* Gives back the buffers, and keeps the account of what went wrong. */
void stream__release(struct stream *stream);
/*
 * One or more whole records, which last until the next call. It stops at the first that reaches
 * `size` bytes. Empty at the end. It waits for a pipe only if it has no record.
 */
struct cursor stream__next_span(struct stream *stream, size_t size);
/* Whether the last span can be read again, and from where. */
bool stream__span_offset(const struct stream *stream, struct cursor span, u64 *offset);
