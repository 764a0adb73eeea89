/* The time that a profile's windows cover, for people. */
#pragma once

#include "base/moment.h"
#include "base/units.h"
#include "profile/profile.h"

/* The wall clock and the sampling clock are not read at quite the same moment. */
#define LEAST_GAP (100 * NS_PER_MS)

struct span_text {
	char text[320];
};

static inline struct wall_range time_span__range(const struct time_span *span)
{
	return (struct wall_range){ span->start, span->end };
}

/* "2027-01-02 14:00:00 to 14:10:00 +01:00, 9 windows; a gap of 60 s from ...". */
struct span_text time_span__text(const struct time_span *span);
