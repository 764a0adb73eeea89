/* The terminal browser, as the commands see it. */
#pragma once

#include "ui/listing.h"

/* What keeps a profile up to date, for `top`. Each function gets `context`. */
struct feed {
	void *context;
	/*
	 * Samples for some milliseconds, less if `fd` becomes readable. The side tables may grow,
	 * and their numbers stay good; no row changes. Returns whether a refresh is due.
	 */
	bool (*wait)(void *context, int fd);
	/* Ages the events' rows and adds the new ones. No pointer to a row or event outlives it. */
	void (*refresh)(void *context);
	/* NULL while it samples; else a sentence on why it no longer does. */
	const char *(*ending)(void *context);
	/* Writes the profile, as of the last refresh, as a store. */
	bool (*save)(void *context, const char *path, struct error *error);
	const char *default_path;
};

struct browse_options {
	struct annotator *annotator; /* it has the profile */
	const struct view *view;     /* to begin with */
	struct listing_style listing;
	const struct function *function; /* optional: begin with its annotation, and end there */
	bool lists_functions;		 /* leaving that annotation leads to the rows instead */
	const struct feed *feed;	 /* optional */
	bool color;
};

/* Whether there is a terminal that it can run on. If not, `why` says so. */
bool browser__is_possible(struct error *why);
/* Runs until the user leaves. */
bool browser__run(const struct browse_options *options, struct error *error);
