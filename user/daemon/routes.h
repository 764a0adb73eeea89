/* What the server answers at each path. */
#pragma once

#include "daemon/http.h"
#include "daemon/query.h"
#include "daemon/server.h"

struct site {
	struct served served;
	struct queries queries;
};

/* Whether anybody may ask for the request's path. */
bool routes__is_public(const struct request *request);
/* An error, in the form that the clients of the request's path read. */
void routes__refuse(const struct request *request, enum http_status status, const char *sentence,
		    struct answer *answer);
/* As in struct http_handler. */
bool routes__answer_now(const struct site *site, const struct request *request,
			const struct http_counts *counts, struct answer *answer);
void routes__answer_later(const struct site *site, const struct request *request,
			  struct answer *answer);
