/* The push's troubles. Each kind is logged at once, and then as a count every ten minutes. */
#pragma once

#include "daemon/log.h"

enum push_trouble {
	PUSH_REFUSED,
	PUSH_TOO_OLD,
	PUSH_TOO_NEW,
	PUSH_PAST_BACKLOG,
	PUSH_GONE,
	PUSH_UNREADABLE,
	PUSH_FOLDED,
	PUSH_FAILED,
	PUSH_NO_CREDENTIALS,
	PUSH_TROUBLES,
};

struct push_log {
	const struct log *log;
	bool owes_recovery;
	struct push_tally {
		u64 unsaid;
		u64 quiet_until;
		char cause[512]; /* the latest */
	} tallies[PUSH_TROUBLES];
};

void push_log__add(struct push_log *log, enum push_trouble trouble, u64 count, const char *cause);
/* Logs what is due, or else all that is left. */
void push_log__flush(struct push_log *log, bool all);
/* The server took a window. */
void push_log__succeeded(struct push_log *log);
