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
/* Whether these options name the address that it listens on. */
bool server__listens_at(const struct server *server, const struct listen_options *options);
/* Takes the token that the options' file has now. If it cannot, it keeps the old one. */
bool server__reload(struct server *server, const struct listen_options *options,
		    struct error *error);
/* Ends its requests and their processes at once. */
void server__free(struct server **pointer);
