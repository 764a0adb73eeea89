/* The browser's text is UTF-8 in any locale, so the C library's conversions will not do. */
#pragma once

#include "base/base.h"

#define UTF8_BYTES 5 /* a character and a terminator */

static inline bool utf8__continues(int byte)
{
	return (byte & 0xc0) == 0x80;
}

/* The length of the character that starts with this byte. */
static inline size_t utf8__length(u8 first)
{
	return first < 0xc0 ? 1 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
}

/* Takes a character off a printable string. */
static inline u32 utf8__take(const char **text)
{
	size_t length = utf8__length(**text);
	u32 code = (u8) * (*text)++;

	if (length > 1)
		code &= 0x7f >> length;
	while (--length && utf8__continues(**text))
		code = code << 6 | (*(*text)++ & 0x3f);
	return code;
}

static inline const char *utf8__spell(u32 code, char out[UTF8_BYTES])
{
	size_t length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;

	out[length] = '\0';
	for (size_t i = length - 1; i > 0; i--, code >>= 6)
		out[i] = (char)(0x80 | (code & 0x3f));
	out[0] = (char)(length == 1 ? code : (0xff00 >> length) | code);
	return out;
}
