/* Reads foreign bytes. Past the end, reads give zero and `failed` stays set: check it once. */
#pragma once

#include <endian.h>

#include "base/base.h"

struct cursor {
	const u8 *at;
	size_t left;
	bool failed;
};

static inline struct cursor cursor__over(const void *bytes, size_t size)
{
	return (struct cursor){ .at = bytes, .left = size };
}

/* The next `size` bytes, or NULL. */
static inline const u8 *cursor__take(struct cursor *cursor, size_t size)
{
	const u8 *taken = cursor->at;

	if (cursor->failed || size > cursor->left) {
		cursor->failed = true;
		return NULL;
	}
	cursor->at += size;
	cursor->left -= size;
	return taken;
}

/* A little-endian number of 1 to 8 bytes. */
static inline u64 cursor__unsigned(struct cursor *cursor, size_t size)
{
	const u8 *bytes = cursor__take(cursor, size);
	u64 value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	return le64toh(value);
}

static inline s64 cursor__signed(struct cursor *cursor, size_t size)
{
	unsigned unused_bits = (64 - 8 * size) % 64;

	return (s64)(cursor__unsigned(cursor, size) << unused_bits) >> unused_bits;
}

/* A string that ends inside the bytes, or "". */
static inline const char *cursor__string(struct cursor *cursor)
{
	const u8 *text = cursor__take(cursor, strnlen((const char *)cursor->at, cursor->left) + 1);

	return text ? (const char *)text : "";
}
