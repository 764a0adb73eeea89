/* Whom the server lets in. */
#pragma once

#include "daemon/http_message.h"

/* HTTP_OK, or why not. `token` is NULL if the server has none. */
enum http_status admission__judge(const struct request *request, const char *token);
/* The answer for any other status than HTTP_OK from that. */
void admission__refuse(const struct request *request, enum http_status status,
		       struct answer *answer);
