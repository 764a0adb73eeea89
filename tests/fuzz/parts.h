/* An input of text with named parts. Each is a line "== NAME", and the lines up to the next such.
 */
#pragma once

#include "base/text.h"
#include "fuzz.h"

#define PART_MARK "\n== "
#define MAX_PARTS 32

struct part {
	char *name;
	char *text; /* with a NUL after it; it may hold others */
	size_t size;
};

struct parts {
	struct part items[MAX_PARTS];
	size_t len;
};

#define AUTO_PARTS CLEANUP(parts__free) struct parts

static inline char *copy_of(const void *bytes, size_t size)
{
	return memcpy(alloc__zeroed(size + 1, 1), bytes, size);
}

/* The newline before a mark belongs to the mark, so a part can end in half a line. */
static inline struct parts parts__of(const u8 *data, size_t size)
{
	const size_t mark = strlen(PART_MARK);
	const u8 *end = data + size, *next = memmem(data, size, PART_MARK, mark);
	struct parts parts = {};

	while (next && parts.len < MAX_PARTS) {
		const u8 *name = next + mark, *name_end = memchr(name, '\n', end - name) ?: end;
		const u8 *text = MIN(name_end + 1, end);

		next = memmem(text, end - text, PART_MARK, mark);
		size = (next ?: end) - text;
		parts.items[parts.len++] =
			(struct part){ copy_of(name, name_end - name), copy_of(text, size), size };
	}
	return parts;
}

#define parts_for_each(item, parts) \
	for (const struct part *item = (parts)->items; item < (parts)->items + (parts)->len; item++)

static inline void parts__free(struct parts *parts)
{
	parts_for_each(part, parts)
	{
		free(part->name);
		free(part->text);
	}
}

static inline bool part__is(const struct part *part, const char *name)
{
	return strcmp(part->name, name) == 0;
}

/* The text of the first part of that name, or NULL. */
static inline char *parts__text(const struct parts *parts, const char *name)
{
	parts_for_each(part, parts)
	{
		if (part__is(part, name))
			return part->text;
	}
	return NULL;
}

/* Each line is a block of its own, so that ASan sees a read past its end. */
static inline vec_string lines_of(const char *text)
{
	vec_string lines = {};

	for (size_t length; text && *text; text += length + (text[length] == '\n')) {
		length = strcspn(text, "\n");
		vec_push(&lines, copy_of(text, length));
	}
	return lines;
}
