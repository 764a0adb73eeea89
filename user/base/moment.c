#include "base/moment.h"

#include <ctype.h>

#include "base/text.h"
#include "base/units.h"

#define DAY_SECONDS 86400
/* A store's times are signed, and end in 2262. */
#define LAST_SECOND (INT64_MAX / (s64)NS_PER_SECOND - 1)
#define MAX_HOURS_WEST 12
#define MAX_HOURS_EAST 14

/* A date and a time of day, as typed. */
struct civil_time {
	struct tm fields;
	u64 nanoseconds;
	long offset; /* in seconds east of UTC, if has_zone */
	bool has_time, has_zone;
};

static bool take_word(const char **text, const char *word)
{
	if (strncasecmp(*text, word, strlen(word)) != 0)
		return false;
	*text += strlen(word);
	return true;
}

static void skip_blanks(const char **text)
{
	while (isspace((u8) * *text))
		++*text;
}

static bool is_over(const char *text)
{
	skip_blanks(&text);
	return !*text;
}

static bool take_digits(const char **text, size_t count, int *number)
{
	if (strspn(*text, DECIMAL_DIGITS) < count)
		return false;
	for (*number = 0; count; count--)
		*number = *number * 10 + *(*text)++ - '0';
	return true;
}

/* If there is one. Digits past the ninth are dropped. */
static u64 take_fraction(const char **text)
{
	u64 nanoseconds = 0, unit = NS_PER_SECOND;

	if ((**text != '.' && **text != ',') || !isdigit((u8)(*text)[1]))
		return 0;
	for (++*text; isdigit((u8) * *text); ++*text) {
		unit /= 10;
		nanoseconds += unit * (**text - '0');
	}
	return nanoseconds;
}

static u64 moment_at(s64 seconds, u64 nanoseconds)
{
	return seconds < 0 ? 1 : MAX(MIN(seconds, LAST_SECOND) * NS_PER_SECOND + nanoseconds, 1);
}

static bool parse_epoch(const char *text, u64 *moment)
{
	char *rest;
	s64 seconds;

	if (!take_word(&text, "@") || !isdigit((u8)*text))
		return false;
	seconds = strtoll(text, &rest, 10);
	text = rest;
	*moment = moment_at(seconds, take_fraction(&text));
	return seconds <= LAST_SECOND && is_over(text);
}

/* A number needs its unit, as a bare one could be meant as a year, or as seconds since 1970. */
static bool take_duration(const char **text, u64 *nanoseconds)
{
	const char *unit = *text + strspn(*text, DECIMAL_DIGITS ".");
	size_t zeros = strspn(*text, "0."), letters = 0;
	char word[32];

	skip_blanks(&unit);
	while (isalpha((u8)unit[letters]))
		letters++;
	if (!letters || unit + letters >= *text + sizeof(word))
		return false;
	snprintf(word, sizeof(word), "%.*s", (int)(unit + letters - *text), *text);
	*text = unit + letters;
	if (word[0] != '0' || isdigit((u8)word[zeros]))
		return units__parse_duration(word, nanoseconds);
	/* Zero is no duration, but it is a time ago. */
	word[0] = '1';
	if (!units__parse_duration(word, nanoseconds))
		return false;
	*nanoseconds = 0;
	return true;
}

static bool parse_ago(const char *text, u64 now, u64 *moment)
{
	u64 part;

	*moment = now;
	if (take_word(&text, "now"))
		return is_over(text);
	take_word(&text, "-");
	do {
		if (!take_duration(&text, &part))
			return false;
		*moment -= MIN(part, *moment - 1);
		skip_blanks(&text);
	} while (isdigit((u8)*text));
	take_word(&text, "ago");
	return is_over(text);
}

static bool take_date(const char **text, struct tm *fields)
{
	const char *at = *text;
	int year, month, day;
	bool has_dashes;

	if (!take_digits(&at, 4, &year))
		return false;
	has_dashes = take_word(&at, "-");
	if (!take_digits(&at, 2, &month) || take_word(&at, "-") != has_dashes ||
	    !take_digits(&at, 2, &day))
		return false;
	*fields = (struct tm){ .tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day };
	*text = at;
	return true;
}

/* Two digits, with or without a colon before them. */
static bool take_next_part(const char **text, int *number)
{
	const char *at = *text + (**text == ':');

	if (!take_digits(&at, 2, number))
		return false;
	*text = at;
	return true;
}

static bool take_time(const char **text, struct civil_time *civil)
{
	struct tm *fields = &civil->fields;

	if (!take_digits(text, 2, &fields->tm_hour) &&
	    !((*text)[0] && (*text)[1] == ':' && take_digits(text, 1, &fields->tm_hour)))
		return false;
	if (take_next_part(text, &fields->tm_min) && take_next_part(text, &fields->tm_sec))
		civil->nanoseconds = take_fraction(text);
	return civil->has_time = true;
}

static bool parse_zone(const char *text, struct civil_time *civil)
{
	int hours = 0, minutes = 0;
	long sign;

	skip_blanks(&text);
	civil->has_zone = *text;
	if (!*text || take_word(&text, "Z") || take_word(&text, "UTC"))
		return is_over(text);
	sign = *text == '-' ? -1 : 1;
	if (!(take_word(&text, "+") || take_word(&text, "-")) || !take_digits(&text, 2, &hours))
		return false;
	take_next_part(&text, &minutes);
	civil->offset = sign * (hours * 3600 + minutes * 60);
	return hours <= (sign < 0 ? MAX_HOURS_WEST : MAX_HOURS_EAST) && minutes < 60 &&
	       is_over(text);
}

/* A time alone is today's, where its zone is. */
static bool parse_time_alone(const char *text, u64 now, struct civil_time *civil)
{
	time_t seconds = (time_t)(now / NS_PER_SECOND);
	struct tm today;

	if (text[strspn(text, DECIMAL_DIGITS)] != ':' || !take_time(&text, civil) ||
	    !parse_zone(text, civil))
		return false;
	/* 09:00-10:00 is more likely an hour than a morning in Hawaii. */
	if (-civil->offset > civil->fields.tm_hour * 3600L + civil->fields.tm_min * 60L)
		return false;
	seconds += civil->offset;
	(civil->has_zone ? gmtime_r : localtime_r)(&seconds, &today);
	civil->fields.tm_year = today.tm_year;
	civil->fields.tm_mon = today.tm_mon;
	civil->fields.tm_mday = today.tm_mday;
	return true;
}

static bool parse_civil(const char *text, u64 now, struct civil_time *civil)
{
	const char *after_date;

	if (!take_date(&text, &civil->fields))
		return parse_time_alone(text, now, civil);
	after_date = text;
	if (take_word(&text, "T"))
		return take_time(&text, civil) && parse_zone(text, civil);
	skip_blanks(&text);
	if (text > after_date)
		take_time(&text, civil);
	/* Whoever types 2027-01-31-10:00 means a time, and no zone. */
	return (civil->has_time || *text != '-') && parse_zone(text, civil);
}

/* 24:00 and a leap second are the start of what follows. */
static bool is_on_calendar(const struct civil_time *civil)
{
	const struct tm *typed = &civil->fields;
	struct tm date = { .tm_year = typed->tm_year,
			   .tm_mon = typed->tm_mon,
			   .tm_mday = typed->tm_mday };

	timegm(&date);
	if (date.tm_mon != typed->tm_mon || date.tm_mday != typed->tm_mday)
		return false;
	if (typed->tm_hour == 24)
		return !typed->tm_min && !typed->tm_sec && !civil->nanoseconds;
	return typed->tm_hour < 24 && typed->tm_min < 60 && typed->tm_sec <= 60;
}

static long local_offset(time_t seconds)
{
	struct tm local = {};

	localtime_r(&seconds, &local);
	return local.tm_gmtoff;
}

static struct unit_text offset_text(long offset)
{
	struct unit_text zone;

	snprintf(zone.text, sizeof(zone.text), "%c%02d:%02d", offset < 0 ? '-' : '+',
		 (int)(labs(offset) / 3600), (int)(labs(offset) / 60 % 60));
	return zone;
}

/* Where the clocks change, mktime() would guess. */
static bool find_offset(struct civil_time *civil, time_t as_utc, const char *text,
			const char *option, struct error *error)
{
	long before = local_offset(as_utc - DAY_SECONDS),
	     after = local_offset(as_utc + DAY_SECONDS);
	bool is_before = local_offset(as_utc - before) == before;
	bool is_after = local_offset(as_utc - after) == after;

	civil->offset = is_after && !is_before ? after : before;
	if (before == after || is_before != is_after || !civil->has_time)
		return true;
	return fail_usage(error, "%s: the local clock %s '%s' (add the zone, %s or %s)", option,
			  is_before ? "was set back, and twice showed" : "was set forward past",
			  text, offset_text(before).text, offset_text(after).text);
}

bool moment__parse(const char *text, u64 now, const char *option, u64 *moment, struct error *error)
{
	struct civil_time civil = {};
	time_t as_utc;

	tzset();
	skip_blanks(&text);
	if (parse_epoch(text, moment) || parse_ago(text, now, moment))
		return true;
	if (!parse_civil(text, now, &civil))
		return fail_usage(error,
				  "%s takes a time such as 10m or 2h (ago), 2027-01-31T14:00 or "
				  "2027-01-31T14:00Z, not '%s'",
				  option, text);
	if (!is_on_calendar(&civil))
		return fail_usage(error, "%s: there is no such date or time as '%s'", option, text);
	as_utc = timegm(&civil.fields);
	if (!civil.has_zone && !find_offset(&civil, as_utc, text, option, error))
		return false;
	*moment = moment_at(as_utc - civil.offset, civil.nanoseconds);
	return true;
}

bool wall_range__parse(const char *text, u64 now, const char *option, struct wall_range *range,
		       struct error *error)
{
	AUTO_FREE char *since = alloc__string(text);
	char *dots = strstr(since, "..");

	*range = (struct wall_range){};
	if (!dots || dots[2] == '.')
		return fail_usage(error, "%s takes a range such as 2h..1h, 1h.. or ..1h, not '%s'",
				  option, text);
	*dots = '\0';
	if ((!is_over(since) && !moment__parse(since, now, option, &range->since, error)) ||
	    (!is_over(dots + 2) && !moment__parse(dots + 2, now, option, &range->until, error)))
		return false;
	return range->since < wall_range__end(*range) ||
	       fail_usage(error, "%s %s does not end after it starts (put the earlier time first)",
			  option, text);
}

/* The parts of a moment in local time. */
struct local_text {
	char date[16], time[16];
	struct unit_text zone;
};

static struct local_text local_text(u64 moment, bool with_fraction)
{
	time_t seconds = (time_t)(moment / NS_PER_SECOND);
	struct local_text parts = { .zone = { "UTC" } };
	struct tm local = {};
	size_t length;

	tzset();
	localtime_r(&seconds, &local);
	strftime(parts.date, sizeof(parts.date), "%F", &local);
	length = strftime(parts.time, sizeof(parts.time), "%T", &local);
	if (with_fraction)
		snprintf(parts.time + length, sizeof(parts.time) - length, ".%03u",
			 (unsigned)(moment % NS_PER_SECOND / NS_PER_MS));
	if (local.tm_gmtoff)
		parts.zone = offset_text(local.tm_gmtoff);
	return parts;
}

struct moment_text moment__text(u64 moment)
{
	struct local_text parts = local_text(moment, false);
	struct moment_text result;

	snprintf(result.text, sizeof(result.text), "%s %s %s", parts.date, parts.time,
		 parts.zone.text);
	return result;
}

struct moment_text moment__iso(u64 moment)
{
	time_t seconds = (time_t)(moment / NS_PER_SECOND);
	struct moment_text result;
	struct tm utc = {};
	size_t length;

	gmtime_r(&seconds, &utc);
	length = strftime(result.text, sizeof(result.text), "%FT%T", &utc);
	snprintf(result.text + length, sizeof(result.text) - length, ".%09uZ",
		 (unsigned)(moment % NS_PER_SECOND));
	return result;
}

struct moment_text wall_range__text(struct wall_range range)
{
	bool is_short = range.until - range.since < 10 * NS_PER_SECOND;
	struct local_text from = local_text(range.since, is_short);
	struct local_text to = local_text(range.until, is_short);
	struct moment_text result;
	struct writer out = writer__over(result.text, sizeof(result.text));

	if (!range.since || !range.until) {
		writer__add(&out, "%s %s", range.until ? "before" : "from",
			    moment__text(range.until ?: range.since).text);
		return result;
	}
	writer__add(&out, "%s %s ", from.date, from.time);
	if (strcmp(from.zone.text, to.zone.text) != 0)
		writer__add(&out, "%s ", from.zone.text);
	writer__add(&out, "to ");
	if (strcmp(from.date, to.date) != 0)
		writer__add(&out, "%s ", to.date);
	writer__add(&out, "%s %s", to.time, to.zone.text);
	return result;
}

struct moment_text duration__text(u64 nanoseconds)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = { { "s", 1 }, { "min", 60 }, { "h", 3600 }, { "d", DAY_SECONDS } };
	double seconds = (double)nanoseconds / NS_PER_SECOND;
	struct moment_text result;
	size_t unit = 0;

	while (unit + 1 < ARRAY_SIZE(units) && seconds >= 2 * units[unit + 1].seconds)
		unit++;
	seconds /= units[unit].seconds;
	snprintf(result.text, sizeof(result.text), seconds < 100 ? "%.3g %s" : "%.0f %s", seconds,
		 units[unit].name);
	return result;
}
