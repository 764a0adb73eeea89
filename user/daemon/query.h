/*
 * A report on the store, made by another process. The daemon's memory and CPU time stay what they
 * were, and it never opens the store, which would drop SQLite's locks.
 */
#pragma once

#include "base/error.h"
#include "daemon/board.h"
#include "daemon/http_message.h"

#define MAX_RUNNING_QUERIES 2

struct queries {
	const char *store;
	struct board *board;
	int turns; /* a semaphore */
};

bool queries__open(struct queries *queries, const char *store, struct board *board,
		   struct error *error);
void queries__close(struct queries *queries);

/*
 * Waits for a turn, and runs `memtrace report` with these options for as long as the client
 * stays. With HTTP_OK, the answer's body is the report; otherwise `error` says why not.
 */
enum http_status queries__run(const struct queries *queries, const struct request *request,
			      const vec_string *options, struct answer *answer,
			      struct error *error);
