/* The daemon's options: those of its command line, then those of its --config, then defaults. */
#pragma once

#include "pipeline/options.h"

struct settings {
	struct options options;
	char *text; /* of the file; the options point into it */
};

/* Reads the file as it is now. NULL if anything is wrong with it, or with the whole. */
struct settings *settings__load(const struct options *command_line, struct error *error);
void settings__free(struct settings **pointer);
/* Whether they differ in an option, and only a restart applies that one. */
bool settings__need_restart(const struct settings *old, const struct settings *new,
			    const struct option_entry *entry);
