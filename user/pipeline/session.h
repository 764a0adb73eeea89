/* A named profile, with what it takes to annotate and browse it. */
#pragma once

#include "pipeline/options.h"
#include "ui/tui/browser.h"

/* Its members point at each other, so it must stay where it is. */
struct session {
	const struct options *options;
	struct search search;
	struct binaries recorded; /* unused if the profile's own files are at hand */
	struct finder finder;
	struct annotator annotator;
};

/* `files` are those that gave the profile its names; if NULL, they are looked for again. */
void session__open(struct session *session, const struct options *options, struct profile *profile,
		   struct binaries *files);
void session__close(struct session *session);

/* Runs the browser until the user leaves. `function` and `feed` are optional. */
bool session__browse(struct session *session, const struct function *function,
		     const struct feed *feed, struct error *error);
