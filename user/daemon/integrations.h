/* The HTTP server and the pusher: each runs if the options ask for it. */
#pragma once

#include "daemon/server.h"

struct integrations {
	struct served served;
	struct archive *archive;
	struct server *server;
	struct pusher *pusher;
	struct push_counts earlier; /* of the pushers before a reload */
};

/*
 * Goes from the options `old`, which are all zeros at the start, to `new`, and reads the files
 * that they name again. If it cannot, the old ones stay.
 */
bool integrations__apply(struct integrations *integrations, const struct daemon_options *old,
			 const struct daemon_options *new, struct error *error);
/* The store has a new window. */
void integrations__wake(struct integrations *integrations);
/* Notes in the store and the status how far the push has got. False if it is behind. */
bool integrations__catch_up(struct integrations *integrations, struct status *status);
/* Ends the server at once, and gives the pusher a moment for the last window. */
void integrations__stop(struct integrations *integrations);
