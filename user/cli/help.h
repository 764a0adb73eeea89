/* The three ways in which the tables are shown: --help, the manual page, and shell completion. */
#pragma once

#include "cli/cli.h"

/* Receives the lists of a help text. */
struct help_printer {
	void (*title)(const char *title);
	/* `option` is NULL for what is no option. */
	void (*item)(const char *name, const char *help, const struct option_entry *option);
};

/* The options, sources, keys and fields of a set of commands. */
void help__print_tables(u32 commands, const struct help_printer *printer);
/* Whether the help of a set of commands shows an option. */
bool help__shows(const struct option_entry *entry, u32 commands);
/* Whether it is for users to type. The others have no summary, and serve the build and shells. */
static inline bool subcommand__is_public(const struct subcommand *subcommand)
{
	return subcommand->name && subcommand->summary;
}

/* Copies the manual page's template from stdin to stdout, with the tables filled in. */
int cli__manual(int argc, char **argv);
/* Prints what the last of the words can become; see complete.h. */
int cli__complete(int argc, char **argv);
