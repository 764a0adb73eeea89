/* Text that other programs chose, made safe to show; and text that users typed. */
#pragma once

#include "base/vec.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define DECIMAL_DIGITS "0123456789"

static inline bool text__starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The bytes of the byte order mark that a text begins with, or 0. It ends at `size`, or a NUL. */
static inline size_t text__mark_length(const char *text, size_t size)
{
	size_t length = strlen(BYTE_ORDER_MARK);

	return size >= length && text__starts_with(text, BYTE_ORDER_MARK) ? length : 0;
}

static inline bool text__is_blank(const char *text)
{
	return !text[strspn(text, " \t\r\n")];
}

/* Either may be NULL. */
static inline bool text__same(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

/* The ending of a counted noun. */
static inline const char *plural(u64 count)
{
	return count == 1 ? "" : "s";
}

/* Appends to a caller's buffer. It never overruns, and always leaves a terminated string. */
struct writer {
	char *buffer;
	size_t size;
	size_t length;
};

struct writer writer__over(char *buffer, size_t size);
PRINTF_LIKE(2) void writer__add(struct writer *writer, const char *format, ...);

/* Adds a sentence to a list. One of over 1,023 bytes is cut. */
PRINTF_LIKE(2) void notes__add(vec_string *notes, const char *format, ...);

/*
 * A new string of valid UTF-8 that cannot steer a terminal: control characters, direction
 * overrides and stray bytes become \xNN.
 */
char *text__printable(const char *text);
/* The terminal columns that a printable string takes. */
size_t text__width(const char *text);
/*
 * A new string of at most `width` columns, whose middle is ".." if it had to be cut. A Java or
 * JavaScript name first loses the parameters or the source in parentheses at its end.
 */
char *text__shorten(const char *text, size_t width);

/* Writes one value of a line, so that whatever splits it at the separator finds none inside. */
void text__write_separated(FILE *out, const char *separator, bool first, const char *text);
/* A new string with two digits for each byte. */
char *text__hex(const u8 *bytes, size_t size);

/* Adds the trimmed, non-empty items of "a, b". Commas inside <> and () belong to C++ names. */
void text__split_list(const char *list, vec_string *items);

/* Finds the name nearest to a mistyped one: offer each, then read `best`, which may be NULL. */
struct suggestion {
	const char *typed;
	const char *best;
	size_t distance;
};

void suggestion__offer(struct suggestion *suggestion, const char *name);
