/* The daemon's HTTP server, on threads of its own. */
#pragma once

#include "daemon/metrics.h"

/* All of it outlasts the server. */
struct served {
	const char *store;
	struct board *board;
	struct metrics *metrics;
	const struct log *log;
};

struct server;

/* Listens, and logs where. It copies the options. NULL if it cannot. */
struct server *server__start(const struct listen_options *options, const struct served *served,
			     struct error *error);
/* Takes the options' address, and the token that their file has now; or else keeps both. */
bool server__reload(struct server *server, const struct listen_options *options,
		    struct error *error);
/* Ends its requests and their processes at once. */
void server__free(struct server **pointer);
