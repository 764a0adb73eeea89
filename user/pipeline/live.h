/* The decaying profile of a running capture, with names: what `top` shows. */
#pragma once

#include "collect/collector.h"
#include "enrich/enrich.h"
#include "pipeline/live_sampler.h"
#include "pipeline/options.h"
#include "profile/decay.h"
#include "ui/tui/browser.h"

/* Its members point at each other, so it must stay where it is. */
struct live {
	const struct options *options;
	struct collection collection; /* its files are borrowed from the sampler */
	struct enricher enricher;
	struct decay decay;
	struct live_sampler *sampler;
	vec_u32 borrowed; /* by the sampler's number of a binary: ours */
	const struct command *command;
	enum sampler_state state;
	bool is_due;	     /* there are windows that the profile does not show yet */
	size_t stored_notes; /* the notes after these are advice, which a store does not keep */
	char ending[96];     /* "" until the last window is shown */
};

/* Returns once sampling runs, and the command if it has a pid. Free it even if it fails. */
bool live__start(struct live *live, const struct options *options, struct command *command,
		 struct error *error);
/* Ends the sampling, which makes a last refresh due. */
void live__stop(struct live *live);
void live__free(struct live *live);

/* These are the functions of struct feed. */
bool live__wait(struct live *live, int fd);
void live__refresh(struct live *live);
bool live__save(struct live *live, const char *path, struct error *error);
struct feed live__feed(struct live *live);
