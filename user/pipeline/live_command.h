/* The command of `top -- CMD`, kept off the terminal that the browser has. */
#pragma once

#include <pthread.h>

#include "base/vec.h"
#include "collect/command.h"

/* The end of what the command would have written to the terminal. */
struct kept_output {
	int pipe, stop;
	pthread_t thread;
	bool is_open;
	vec_u8 bytes; /* to be read once it is closed */
	bool is_cut;
};

/* As command__prepare(), but in a session of its own, and with its output kept. */
bool live_command__prepare(struct command *command, char *const *arguments,
			   struct kept_output *output, struct error *error);
/* Takes what has been written so far. The command's children get SIGPIPE for any more. */
void kept_output__close(struct kept_output *output);
void kept_output__free(struct kept_output *output);

/* Whether it has ended. It is not reaped. */
bool live_command__has_ended(const struct command *command);
/* Sends a signal to its process group if it leads one, and else to itself. */
void live_command__signal(const struct command *command, int signal);
/* Waits for its end, but no longer than `patience` ns, or until `fd` is readable. */
bool live_command__await(const struct command *command, u64 patience, int fd);
