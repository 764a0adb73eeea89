/* SIGINT, SIGTERM and SIGHUP, which end a run in good order. */
#pragma once

#include "collect/command.h"

struct stop_signals {
	bool for_command; /* they stay blocked, for command__wait() to pass on */
	int fd;		  /* readable when one has come */
	sigset_t previous_mask;
};

struct stop_signal {
	int number; /* 0 if none has come */
	int code;   /* as si_code */
};

/* Blocks them. Release them even if it fails. */
bool stop_signals__catch(struct stop_signals *signals, struct error *error);
void stop_signals__release(struct stop_signals *signals);
struct stop_signal stop_signals__take(const struct stop_signals *signals);
/* Takes one if it has come, and passes it on to the command, which is optional. Else 0. */
int stop_signals__arrived(const struct stop_signals *signals, const struct command *command);
