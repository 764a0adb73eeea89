/* A named profile, with what it takes to annotate and browse it. */
#pragma once

#include "pipeline/options.h"
#include "ui/tui/browser.h"

/* Its members point at each other, so it must stay where it is. */
struct session {
	const struct options *options;
	struct search search;
	struct binaries recorded; /* unused in a live run */
	struct finder finder;
	struct annotator annotator;
};

/* `live` has a live run's files, and is NULL for a recording, whose files are looked for again. */
void session__open(struct session *session, const struct options *options, struct profile *profile,
		   struct binaries *live);
void session__close(struct session *session);

/* Runs the browser until the user leaves. `function` and `feed` are optional. */
bool session__browse(struct session *session, const struct function *function,
		     const struct feed *feed, struct error *error);
