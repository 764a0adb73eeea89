/* Writes perf.data files for tests, with the kernel's names for the numbers where it can. */
#pragma once

#include <linux/perf_event.h>
#include <zstd.h>

#include "perfdata/ring.h"

#define WORDS(...) (const u64[]){ __VA_ARGS__ }, sizeof((const u64[]){ __VA_ARGS__ })
#define PAIR(low, high) ((u64)(high) << 32 | (u32)(low))

#define INHERIT_FLAG (1 << 1)
#define ID_ALL_FLAG (1 << 18)
#define PLAIN_FIELDS (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

enum {
	ATTR_RECORD = 64,
	TRACING_DATA_RECORD = 66,
	BUILD_ID_RECORD = 67,
	ROUND_RECORD = 68,
	AUXTRACE_INFO_RECORD = 70,
	AUXTRACE_RECORD = 71,
	UPDATE_RECORD = 78,
	FEATURE_RECORD = 80,
	COMPRESSED_RECORD = 81,
	COMPRESSED2_RECORD = 83,
};

struct test_event {
	u32 type;
	u64 config, period, sample_type, read_format, flags, branch_type, registers;
	u64 id;
};

struct test_file {
	struct test_event events[4]; /* until one without a sample_type */
	u32 attr_size;		     /* 128 if 0 */
	vec_u8 data;
	vec_u8 features[32];
};

static inline void test_file__free(struct test_file *file)
{
	vec_free(&file->data);
	array_for_each(feature, file->features)
		vec_free(feature);
}

static inline void put(vec_u8 *out, const void *bytes, size_t size)
{
	vec_splice(out, out->len, 0, bytes, size);
}

static inline void put_u32(vec_u8 *out, u32 value)
{
	put(out, &value, sizeof(value));
}

static inline void put_padded(vec_u8 *out, const char *text)
{
	put(out, text, strlen(text));
	put(out, "\0\0\0\0\0\0\0", 8 - strlen(text) % 8);
}

static inline void put_string(vec_u8 *out, const char *text)
{
	put_u32(out, (strlen(text) + 8) & ~7UL);
	put_padded(out, text);
}

static inline void put_header(vec_u8 *out, u32 type, u16 misc, size_t body_size)
{
	put(out, WORDS(PAIR(type, misc | (body_size + 8) << 16)));
}

static inline void put_record(vec_u8 *out, u32 type, u16 misc, const void *body, size_t size)
{
	put_header(out, type, misc, size);
	put(out, body, size);
}

static inline void put_round(vec_u8 *out)
{
	put_header(out, ROUND_RECORD, 0, 0);
}

/* These two are for events with PLAIN_FIELDS. */
static inline void put_sample(vec_u8 *out, u64 id, u64 time, u64 ip)
{
	put_record(out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, WORDS(id, ip, PAIR(7, 7), time));
}

static inline void put_sideband(vec_u8 *out, u32 type, u16 misc, u64 time, const void *fields,
				size_t size, const char *text)
{
	AUTO_VEC vec_u8 body = {};

	put(&body, fields, size);
	if (text)
		put_padded(&body, text);
	put(&body, WORDS(PAIR(7, 7), time, 0));
	put_record(out, type, misc, body.items, body.len);
}

static inline void put_mapping(vec_u8 *out, u64 time, u64 start)
{
	put_sideband(out, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, time,
		     WORDS(PAIR(7, 7), start, 0x1000, 0), "/bin/sh");
}

/* As perf does it: one zstd frame that never ends, in records of at most `piece` bytes. */
static inline void put_compressed(vec_u8 *out, ZSTD_CCtx *zstd, u32 type, const vec_u8 *plain,
				  size_t piece)
{
	AUTO_FREE u8 *packed = alloc__zeroed(piece + 8, 1);
	ZSTD_inBuffer in = { plain->items, plain->len, 0 };

	for (size_t more = 1; more;) {
		ZSTD_outBuffer buffer = { packed, piece, 0 };
		size_t size;

		more = ZSTD_compressStream2(zstd, &buffer, &in, ZSTD_e_flush);
		size = type == COMPRESSED_RECORD ? buffer.pos : (buffer.pos + 7) & ~7UL;
		put_header(out, type, 0, size + (type == COMPRESSED_RECORD ? 0 : 8));
		if (type == COMPRESSED2_RECORD)
			put(out, WORDS(buffer.pos));
		put(out, packed, size);
	}
}

static inline size_t put_attr(vec_u8 *out, const struct test_file *file,
			      const struct test_event *event)
{
	u32 size = file->attr_size ?: 128;
	u64 words[32] = { PAIR(event->type, size), event->config,      event->period,
			  event->sample_type,	   event->read_format, event->flags };

	words[9] = event->branch_type;
	words[10] = words[12] = event->registers;
	put(out, words, size);
	return size;
}

static inline size_t test_file__events(const struct test_file *file)
{
	size_t count = 0;

	while (count < ARRAY_SIZE(file->events) && file->events[count].sample_type)
		count++;
	return count;
}

static inline vec_u8 test_file__as_pipe(const struct test_file *file)
{
	vec_u8 out = {};

	put(&out, "PERFILE2", 8);
	put(&out, WORDS(16));
	for (size_t i = 0; i < test_file__events(file); i++) {
		put_header(&out, ATTR_RECORD, 0, (file->attr_size ?: 128) + 8);
		put_attr(&out, file, &file->events[i]);
		put(&out, WORDS(file->events[i].id));
	}
	for (size_t i = 0; i < ARRAY_SIZE(file->features); i++) {
		if (!file->features[i].len)
			continue;
		put_header(&out, FEATURE_RECORD, 0, 8 + file->features[i].len);
		put(&out, WORDS(i));
		put(&out, file->features[i].items, file->features[i].len);
	}
	put(&out, file->data.items, file->data.len);
	return out;
}

#define DATA_SIZE_AT 48

static inline vec_u8 test_file__as_file(const struct test_file *file)
{
	u64 events = test_file__events(file), entry = (file->attr_size ?: 128) + 16;
	u64 attrs = 104 + 8 * events, data = attrs + events * entry, bits = 0, next;
	vec_u8 out = {};

	for (size_t i = 0; i < ARRAY_SIZE(file->features); i++)
		bits |= (u64)(file->features[i].len > 0) << i;
	put(&out, "PERFILE2", 8);
	put(&out,
	    WORDS(104, entry, attrs, events * entry, data, file->data.len, 0, 0, bits, 0, 0, 0));
	for (size_t i = 0; i < events; i++)
		put(&out, WORDS(file->events[i].id));
	for (size_t i = 0; i < events; i++) {
		put_attr(&out, file, &file->events[i]);
		put(&out, WORDS(104 + 8 * i, 8));
	}
	put(&out, file->data.items, file->data.len);
	next = out.len + 16ULL * __builtin_popcountll(bits);
	array_for_each(feature, file->features) {
		if (feature->len)
			put(&out, WORDS(next, feature->len));
		next += feature->len;
	}
	array_for_each(feature, file->features)
		put(&out, feature->items, feature->len);
	return out;
}
