#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>

#define MAX_DURATION_SECONDS (100 * 366 * 86400.0)

struct suffix {
	const char *name;
	double factor;
};

static const char *skip_blanks(const char *text)
{
	while (isspace((u8)*text))
		text++;
	return text;
}

static const struct suffix *match_suffix(const char *rest, const struct suffix *suffixes)
{
	rest = skip_blanks(rest);
	for (; suffixes->name; suffixes++) {
		size_t length = strlen(suffixes->name);

		if (strncasecmp(rest, suffixes->name, length) == 0 && !*skip_blanks(rest + length))
			return suffixes;
	}
	return NULL;
}

static bool parse_whole(const char *text, const struct suffix *suffixes, u64 *value)
{
	const struct suffix *suffix;
	char *rest;
	u64 number;

	text = skip_blanks(text);
	if (!isdigit((u8)*text))
		return false;
	errno = 0;
	number = strtoull(text, &rest, 10);
	suffix = match_suffix(rest, suffixes);
	return !errno && suffix && !__builtin_mul_overflow(number, (u64)suffix->factor, value);
}

/* Digits and one point only: strtod alone would also take signs, hex, "inf" and "nan". */
static bool parse_decimal(const char *text, const struct suffix *suffixes, double *value)
{
	const struct suffix *suffix;
	char *rest;

	text = skip_blanks(text);
	*value = strtod(text, &rest);
	suffix = match_suffix(rest, suffixes);
	if (rest == text || rest != text + strspn(text, "0123456789.") || !suffix)
		return false;
	*value *= suffix->factor;
	return isfinite(*value);
}

bool units__parse_number(const char *text, u64 *value)
{
	static const struct suffix suffixes[] = { { "", 1 }, {} };

	return parse_whole(text, suffixes, value);
}

bool units__parse_count(const char *text, u64 *value)
{
	static const struct suffix suffixes[] = { { "", 1 }, { "k", 1e3 }, { "m", 1e6 }, {} };

	return parse_whole(text, suffixes, value);
}

bool units__parse_size(const char *text, u64 *bytes)
{
	/* clang-format off */
	static const struct suffix suffixes[] = {
		{ "", 1 }, { "b", 1 },
		{ "k", 0x1p10 }, { "kb", 0x1p10 }, { "kib", 0x1p10 },
		{ "m", 0x1p20 }, { "mb", 0x1p20 }, { "mib", 0x1p20 },
		{ "g", 0x1p30 }, { "gb", 0x1p30 }, { "gib", 0x1p30 }, {},
	};
	/* clang-format on */

	return parse_whole(text, suffixes, bytes);
}

bool units__parse_duration(const char *text, u64 *nanoseconds)
{
	static const struct suffix suffixes[] = {
		{ "", 1 },     { "ms", 1e-3 }, { "s", 1 },     { "sec", 1 }, { "m", 60 },
		{ "min", 60 }, { "h", 3600 },  { "d", 86400 }, {},
	};
	double seconds;

	if (!parse_decimal(text, suffixes, &seconds) || seconds > MAX_DURATION_SECONDS)
		return false;
	*nanoseconds = (u64)__builtin_round(seconds * 1e9);
	return *nanoseconds > 0;
}

bool units__parse_percent(const char *text, double *percent)
{
	static const struct suffix suffixes[] = { { "", 1 }, { "%", 1 }, {} };

	return parse_decimal(text, suffixes, percent);
}

static struct unit_text scaled(u64 value, u64 step)
{
	const char *prefix = " KMGTPE";
	struct unit_text result;

	for (; value >= step; value /= step)
		prefix++;
	snprintf(result.text, sizeof(result.text), "%" PRIu64 "%.*s", value, *prefix != ' ',
		 prefix);
	return result;
}

struct unit_text units__count(u64 count)
{
	return scaled(count, 1000);
}

struct unit_text units__bytes(u64 bytes)
{
	struct unit_text result;

	/* 1280K of cache is not "1M". */
	if (bytes < 16 << 20 && bytes > 1 << 20 && bytes % (1 << 20)) {
		snprintf(result.text, sizeof(result.text), "%" PRIu64 "K", bytes >> 10);
		return result;
	}
	return scaled(bytes, 1024);
}

u64 clock__nanoseconds(struct timespec time)
{
	return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

struct timespec clock__timespec(u64 nanoseconds)
{
	return (struct timespec){ (time_t)(nanoseconds / NS_PER_SECOND),
				  (long)(nanoseconds % NS_PER_SECOND) };
}

static u64 read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return clock__nanoseconds(now);
}

u64 clock__now(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

u64 clock__raw(void)
{
	return read_clock(CLOCK_MONOTONIC_RAW);
}

u64 clock__wall(void)
{
	return read_clock(CLOCK_REALTIME);
}

u64 clock__thread(void)
{
	return read_clock(CLOCK_THREAD_CPUTIME_ID);
}
