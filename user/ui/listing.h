/* An annotation as lines of tinted text, which read the same on stdout and in the browser. */
#pragma once

#include "analysis/annotation.h"

#define MAX_SPANS 64
/* In the heading of a column. */
#define EVENT_NAME_WIDTH 12

enum measure {
	MEASURE_PERCENT,
	MEASURE_SAMPLES,
	MEASURE_PERIOD,
	MEASURES,
};

struct listing_style {
	enum measure measure;
	bool full_addresses;
	bool hides_source;
};

enum tint {
	TINT_PLAIN,
	TINT_ADDRESS, /* magenta */
	TINT_HOT,     /* red */
	TINT_WARM,    /* green */
	TINT_SOURCE,
};

/* One printable line. The first span starts at 0, and each later one where the last ended. */
struct tinted {
	char text[8192];
	struct tinted_span {
		size_t end;
		enum tint tint;
	} spans[MAX_SPANS];
	size_t span_count;
	/* Where the figures end and the address begins, and a span too. Arrows can be put in here.
	 */
	size_t margin;
};

/* The columns of one annotation in one style. Make another when either changes. */
struct listing;

/* `width` is the room, in which columns that matter less give way; 0 if there is no limit. */
struct listing *listing__of(const struct annotation *annotation, struct listing_style style,
			    size_t width);
void listing__free(struct listing **pointer);

const char *listing__measure_header(enum measure measure);
/* The names of the columns. */
void listing__header(const struct listing *listing, struct tinted *out);
/* Line `index` of the annotation. Leaving out source lines is up to the caller. */
void listing__line(const struct listing *listing, size_t index, struct tinted *out);
/* A new printable string: the function and its object, and its samples in each event. */
char *listing__title(const struct annotation *annotation);
