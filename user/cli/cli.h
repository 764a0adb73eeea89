/* What the subcommands share. Only this folder prints errors or chooses an exit status. */
#pragma once

#include "pipeline/options.h"

#define MEMTRACE_VERSION "0.1.0"

enum {
	STATUS_OK,
	STATUS_FAILURE,
	STATUS_USAGE
};

/* Each gets the arguments from its own name on, and returns the exit status. */
int cli__sample(int argc, char **argv);
int cli__doctor(int argc, char **argv);

struct subcommand {
	const char *name;
	const char *summary;
	int (*run)(int argc, char **argv);
};

/* Entry `index` of the table, or NULL past its end. */
const struct subcommand *subcommands__at(size_t index);

/* Prints an error, and returns the exit status for it. */
int cli__fail(const struct error *error);
bool cli__parse(int argc, char **argv, struct options *options, struct error *error);
void cli__print_help(void);
