/* Moments and ranges of the wall clock, in nanoseconds since 1970, as people type and read them. */
#pragma once

#include "base/error.h"

/* From `since` to just before `until`. An end that is 0 is open, so all zeros is all of time. */
struct wall_range {
	u64 since, until;
};

static inline bool wall_range__is_all(struct wall_range range)
{
	return !range.since && !range.until;
}

static inline u64 wall_range__end(struct wall_range range)
{
	return range.until ?: UINT64_MAX;
}

/* What both have. It may end before it starts. */
static inline struct wall_range wall_range__within(struct wall_range a, struct wall_range b)
{
	return (struct wall_range){ MAX(a.since, b.since),
				    wall_range__end(a) < wall_range__end(b) ? a.until : b.until };
}

/*
 * "now"; "10m" or "1h30m", which are ago; "@SECONDS.FRACTION"; or ISO 8601, which is local time
 * unless it has a zone. The moment is never 0. The error is one of usage, and names `option`.
 */
bool moment__parse(const char *text, u64 now, const char *option, u64 *moment, struct error *error);
/* "A..B", of which either may be left out. */
bool wall_range__parse(const char *text, u64 now, const char *option, struct wall_range *range,
		       struct error *error);

struct moment_text {
	char text[96];
};

/* "2027-01-02 14:00:00 +01:00", in local time. */
struct moment_text moment__text(u64 moment);
/* "2027-01-02T13:00:00.000000000Z". */
struct moment_text moment__iso(u64 moment);
/* "2027-01-02 14:00:00 to 14:10:00 +01:00", or "from" or "before" one moment. */
struct moment_text wall_range__text(struct wall_range range);
/* "0.25 s", "90 s", "10 min", "2.5 h", "30 d". */
struct moment_text duration__text(u64 nanoseconds);
