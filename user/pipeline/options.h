/* The table of options, which the parser and --help read. */
#pragma once

#include "collect/options.h"
#include "pipeline/output.h"

struct options {
	struct capture_options capture;
	struct view view;
	struct output_options output;
	bool help;
	bool version;
};

enum option_group {
	GROUP_TARGET,
	GROUP_CAPTURE,
	GROUP_VIEW,
	GROUP_GENERAL,
};

struct option_entry {
	enum option_group group;
	char letter; /* or 0 */
	const char *name;
	const char *argument; /* NULL if it takes none */
	const char *help;
	/* Keeps pointers into `value`. */
	bool (*apply)(struct options *options, const char *value, struct error *error);
};

/* Entry `index` of the table, or NULL past its end. */
const struct option_entry *options__at(size_t index);
/* Makes the command after `--` the target. */
bool options__set_command(struct options *options, char *const *command, struct error *error);
/* Checks the options against each other, and has the capture record what the view will need. */
bool options__finish(struct options *options, struct error *error);
void options__free(struct options *options);
