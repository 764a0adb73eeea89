#include "perfdata/stream.h"

#include <errno.h>
#include <zstd.h>

#include "base/file.h"
#include "perfdata/pipe.h"

/* Room for the largest record, and for the records that vouch for it after damage. */
#define WINDOW_BYTES (256 << 10)
#define RECORDS_THAT_VOUCH 3
/* Stack dumps that hardly differ pack about 3,000 to 1. */
#define MAX_EXPANSION 4096
#define FREE_EXPANSION_BYTES (64 << 20)

static struct cursor window__rest(const struct window *window)
{
	if (!window->bytes)
		return (struct cursor){};
	return cursor__over(window->bytes + window->at, window->length - window->at);
}

static void window__make_room(struct window *window)
{
	if (!window->bytes)
		window->bytes = alloc__resize(NULL, WINDOW_BYTES, 1);
	window->length -= window->at;
	memmove(window->bytes, window->bytes + window->at, window->length);
	window->at = 0;
}

void stream__release(struct stream *stream)
{
	free(stream->plain.bytes);
	free(stream->unpacked.bytes);
	ZSTD_freeDCtx(stream->zstd);
	stream->plain = stream->unpacked = (struct window){};
	stream->zstd = NULL;
	stream->ended = true;
}

static bool read_more(struct stream *stream)
{
	struct window *plain = &stream->plain;
	size_t room;
	ssize_t got;

	if (stream->offset >= stream->end)
		return false;
	window__make_room(plain);
	room = MIN(WINDOW_BYTES - plain->length, stream->end - stream->offset);
	errno = 0;
	if (stream->seekable)
		got = (ssize_t)file__read_at(stream->fd, stream->offset,
					     plain->bytes + plain->length, room);
	else
		got = pipe__read(stream->fd, plain->bytes + plain->length, room);
	if (got <= 0) {
		stream->read_errno = got < 0 || stream->seekable ? errno : 0;
		stream->cut |= stream->end != UNTIL_THE_END;
		stream->end = stream->offset;
		return false;
	}
	plain->length += got;
	stream->offset += got;
	return true;
}

static u64 position(const struct stream *stream)
{
	return stream->offset - (stream->plain.length - stream->plain.at);
}

static void skip_payload(struct stream *stream)
{
	while (stream->payload) {
		size_t here = MIN(stream->payload, stream->plain.length - stream->plain.at);

		stream->plain.at += here;
		stream->payload -= here;
		/* The last byte is read, to see that it is there. */
		if (stream->payload && stream->seekable) {
			stream->offset += MIN(stream->payload - 1, stream->end - stream->offset);
			stream->payload = 1;
		}
		if (stream->payload && !read_more(stream)) {
			stream->cut = true;
			stream->payload = 0;
		}
	}
}

static bool wraps_other_bytes(u32 type)
{
	return type >= TYPE_TRACING_DATA && (type == TYPE_TRACING_DATA || type == TYPE_AUXTRACE ||
					     type == TYPE_COMPRESSED || type == TYPE_COMPRESSED2);
}

/* Takes whole records that need no more than to be read. */
static struct cursor take_span(struct window *window, size_t size, bool unpacked)
{
	struct cursor all = window__rest(window), rest = all;
	size_t taken = 0;

	while (taken < size) {
		struct record_header header = record_header__read(&rest);

		if (!record_header__is_sane(header) ||
		    (wraps_other_bytes(header.type) && !unpacked) ||
		    !cursor__take(&rest, header.size - RECORD_HEADER_BYTES))
			break;
		taken += header.size;
	}
	window->at += taken;
	return cursor__over(all.at, taken);
}

enum verdict {
	NO_RECORD,
	RECORD,
	TOO_FEW_BYTES,
};

static enum verdict judge(struct cursor bytes, bool last)
{
	for (int i = 0; i < RECORDS_THAT_VOUCH; i++) {
		struct record_header header;

		if (i && last && !bytes.left)
			break;
		header = record_header__read(&bytes);
		if (!bytes.failed && (!record_header__is_sane(header) || header.size % 8 ||
				      header.type >= TYPE_LIMIT || wraps_other_bytes(header.type)))
			return NO_RECORD;
		if (!cursor__take(&bytes, header.size - RECORD_HEADER_BYTES))
			return last ? NO_RECORD : TOO_FEW_BYTES;
	}
	return RECORD;
}

/* How far to go from a place with no record. A hole in a file reads as zeros, and is soon over. */
static size_t hopeless_bytes(const struct window *window)
{
	static const u8 zeros[256];
	bool is_hole = window->length - window->at >= sizeof(zeros) &&
		       memcmp(window->bytes + window->at, zeros, sizeof(zeros)) == 0;

	return is_hole ? sizeof(zeros) - RECORD_HEADER_BYTES : 1;
}

/* Moves on to where several records follow each other. zstd cannot go on after a gap. */
static bool skip_damage(struct stream *stream)
{
	struct window *plain = &stream->plain;
	u64 most = stream->damaged_bytes + MAX_DAMAGE_BYTES;
	bool last = false;

	stream->damaged_at = stream->damaged_at ?: position(stream);
	if (stream->zstd) {
		stream->zstd_failure = "a record is damaged";
		return false;
	}
	while (!stream->gave_up && (!last || plain->at < plain->length)) {
		enum verdict verdict = judge(window__rest(plain), last);

		if (verdict == RECORD)
			return true;
		if (verdict == TOO_FEW_BYTES) {
			last = !read_more(stream);
		} else {
			size_t step = hopeless_bytes(plain);

			plain->at += step;
			stream->damaged_bytes += step;
		}
		stream->gave_up = stream->damaged_bytes > most;
	}
	return false;
}

static bool unpack_more(struct stream *stream)
{
	struct window *unpacked = &stream->unpacked;
	ZSTD_inBuffer in = { stream->packed.at, stream->packed.left, 0 };
	ZSTD_outBuffer out;
	size_t result;

	window__make_room(unpacked);
	out = (ZSTD_outBuffer){ unpacked->bytes, WINDOW_BYTES, unpacked->length };
	result = ZSTD_decompressStream(stream->zstd, &out, &in);
	if (ZSTD_isError(result)) {
		stream->zstd_failure = ZSTD_getErrorName(result);
		return false;
	}
	cursor__take(&stream->packed, in.pos);
	stream->packed_bytes += in.pos;
	stream->unpacked_bytes += out.pos - unpacked->length;
	stream->zstd_has_more = out.pos == out.size;
	unpacked->length = out.pos;
	if (stream->unpacked_bytes > FREE_EXPANSION_BYTES + stream->packed_bytes * MAX_EXPANSION)
		stream->zstd_failure = "it expands more than samples can: over 4096 times";
	return !stream->zstd_failure;
}

static bool begin_unpacking(struct stream *stream, u32 type, struct cursor body)
{
	stream->packed = body;
	if (type == TYPE_COMPRESSED2)
		stream->packed = cursor__part(&body, cursor__unsigned(&body, 8));
	stream->zstd = stream->zstd ?: ZSTD_createDCtx();
	if (!stream->zstd || body.failed)
		stream->zstd_failure = stream->zstd ? "a record is damaged" : "out of memory";
	return !stream->zstd_failure;
}

/* What is left of a compressed record can still hold many whole ones. */
static bool unpack_stump(struct stream *stream, u32 type)
{
	struct cursor stump = window__rest(&stream->plain);

	stream->plain.at = stream->plain.length;
	cursor__take(&stump, RECORD_HEADER_BYTES + (type == TYPE_COMPRESSED2 ? 8 : 0));
	return (type == TYPE_COMPRESSED || type == TYPE_COMPRESSED2) && !stump.failed &&
	       begin_unpacking(stream, TYPE_COMPRESSED, stump);
}

/* For when no plain record is ready. It may give one that has a payload. False at the end. */
static bool advance(struct stream *stream, struct cursor *span)
{
	struct cursor body = window__rest(&stream->plain), record = body;
	struct record_header header = record_header__read(&body);

	if (!body.failed && !record_header__is_sane(header))
		return skip_damage(stream);
	if (body.failed || header.size > record.left) {
		if (read_more(stream))
			return true;
		if (record.left && stream->whole && !stream->cut)
			return skip_damage(stream);
		stream->cut |= record.left || window__rest(&stream->unpacked).left;
		return !body.failed && unpack_stump(stream, header.type);
	}
	record.left = header.size;
	body.left = header.size - RECORD_HEADER_BYTES;
	stream->plain.at += header.size;
	if (header.type == TYPE_COMPRESSED || header.type == TYPE_COMPRESSED2)
		return begin_unpacking(stream, header.type, body);
	stream->payload = cursor__unsigned(&body, header.type == TYPE_AUXTRACE ? 8 : 4);
	*span = record;
	return true;
}

static bool unpacked_is_damaged(struct stream *stream)
{
	struct cursor rest = window__rest(&stream->unpacked);

	if (rest.left < RECORD_HEADER_BYTES || record_header__is_sane(record_header__read(&rest)))
		return false;
	stream->zstd_failure = "it does not hold records";
	return true;
}

struct cursor stream__next_span(struct stream *stream, size_t size)
{
	while (!stream->ended) {
		struct cursor span = take_span(&stream->unpacked, size, true);
		bool goes_on;

		if (span.left)
			return span;
		if (unpacked_is_damaged(stream)) {
			goes_on = false;
		} else if (stream->packed.left || stream->zstd_has_more) {
			goes_on = unpack_more(stream);
		} else {
			skip_payload(stream);
			span = take_span(&stream->plain, size, false);
			goes_on = span.left || advance(stream, &span);
		}
		if (span.left)
			return span;
		if (stream->zstd_failure)
			stream->damaged_at = stream->damaged_at ?: position(stream);
		if (!goes_on)
			stream__release(stream);
	}
	return (struct cursor){};
}

bool stream__span_offset(const struct stream *stream, struct cursor span, u64 *offset)
{
	*offset = position(stream) - span.left;
	return stream->seekable && !stream->zstd;
}
