/* The command after `--`: forked early, and held back until its events are in place. */
#pragma once

#include <signal.h>

#include "base/error.h"

struct command {
	const char *name;
	pid_t pid;   /* 0 when there is no child */
	int channel; /* to the child, until it has run exec */
};

/* Call this before changing signals or limits, which the command must not inherit. */
bool command__prepare(struct command *command, char *const *arguments, struct error *error);
/* The same, but if `output` is not -1, it gets that and /dev/null in place of a terminal. */
bool command__prepare_aside(struct command *command, char *const *arguments, int output,
			    struct error *error);
/* Lets it exec, and fails if it cannot. */
bool command__start(struct command *command, struct error *error);
/* The signals that end a run. */
sigset_t command__stop_signals(void);
/* Passes on a signal, unless its si_code says that a terminal sent it to the command too. */
void command__pass_signal(const struct command *command, int signal, int code);
/* Waits for it, and returns its exit status as a shell would. One that was never started ends. */
int command__wait(struct command *command);
