/* What the subcommands share. Only this folder prints errors or chooses an exit status. */
#pragma once

#include "pipeline/session.h"

enum {
	STATUS_OK,
	STATUS_FAILURE,
	STATUS_USAGE,
	STATUS_REGRESSION, /* diff --fail-above */
};

struct subcommand {
	const char *name; /* NULL for memtrace itself */
	const char *arguments;
	const char *summary;
	/* One that takes options from the table gets them checked, and returns the exit status. */
	enum command_id command;
	int (*run)(const struct options *options);
	/* Any other gets the arguments from its own name on. */
	int (*run_raw)(int argc, char **argv);
	const char *alias;
};

int cli__sample(const struct options *options);
int cli__record(const struct options *options);
int cli__top(const struct options *options);
int cli__daemon(const struct options *options);
int cli__report(const struct options *options);
int cli__script(const struct options *options);
int cli__diff(const struct options *options);
/* cli__sample() if there is a target, and else cli__report(). */
int cli__sample_or_report(const struct options *options);
int cli__doctor(int argc, char **argv);

/* Entry `index` of the table, or NULL past its end. */
const struct subcommand *subcommands__at(size_t index);
/* By its name or its alias; NULL if there is none. */
const struct subcommand *subcommands__named(const char *word);

/* Reports, annotates or browses, as the options say. `files` is as for session__open(). */
int cli__show(const struct options *options, struct output *output, struct profile *profile,
	      struct binaries *files);
int cli__show_page(struct session *session, struct output *output, const struct opening *opening);
int cli__show_annotations(struct session *session, struct output *output);
int cli__show_sharing(struct session *session, struct output *output);

/* Prints an error, and returns the exit status for it. */
int cli__fail(const struct error *error);
void cli__warn(const char *sentence);
/* `options` has its command set. */
bool cli__parse(int argc, char **argv, const struct subcommand *subcommand, struct options *options,
		struct error *error);
void cli__print_help(const struct subcommand *subcommand);
