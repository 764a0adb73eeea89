/* Sends the store's windows to Pyroscope, on a thread of its own. */
#pragma once

#include "base/error.h"
#include "daemon/log.h"
#include "pipeline/options_daemon.h"

struct pusher;

/* Of windows, since it started. */
struct push_counts {
	u64 sent;
	u64 refused; /* by the server, for good */
	u64 dropped; /* too old, past the backlog, or gone from the store */
	u64 retries;
	u64 backlog; /* waiting now */
};

/*
 * Checks the options, reads the files that they name, and starts on the windows after the id
 * `after`. It copies the options. NULL if it cannot; it sends nothing until it is first woken.
 */
struct pusher *pusher__start(const struct push_options *options, const char *store, s64 after,
			     const struct log *log, struct error *error);
/* Whether a pusher with options `a` need not be replaced for `b`. It rereads their files itself. */
bool push_options__same(const struct push_options *a, const struct push_options *b);
/* The store has a new window. It never waits. */
void pusher__wake(struct pusher *pusher);
/* The id of the last window that it is done with. */
s64 pusher__position(struct pusher *pusher);
struct push_counts pusher__counts(struct pusher *pusher);
/*
 * Goes on with its backlog for at most `patience` nanoseconds, and not at all if the server is
 * failing or has been silent for that long. Position and counts then stay.
 */
void pusher__stop(struct pusher *pusher, u64 patience);
void pusher__free(struct pusher **pusher);
