/* Requests to Pyroscope's ingest API, one at a time, through libcurl. */
#pragma once

#include "base/error.h"
#include "pipeline/options_daemon.h"
#include "profile/profile.h"

struct push_client;

struct push_answer {
	long status;	 /* 0 if the server gave none */
	u64 retry_after; /* the nanoseconds that it asked for, or 0 */
	char text[320];	 /* what happened, printable and without credentials */
};

/* Loads libcurl and reads the options' files, but makes no connection. It copies the options. */
struct push_client *push_client__new(const struct push_options *options, struct error *error);
void push_client__free(struct push_client **pointer);
/* The URL, without its query. */
const char *push_client__url(const struct push_client *client);
/* Whether it sends credentials to another machine without TLS. */
bool push_client__exposes_credentials(const struct push_client *client);
/* Takes what the credentials' file has now. If it cannot, it keeps the old ones. */
bool push_client__reread(struct push_client *client, struct error *error);

/* `body` must last until the request ends. */
void push_client__begin(struct push_client *client, const struct profile *window,
			const vec_u8 *body);
/* Works on the request for `timeout` ms at most, or until `fd` is readable. True once it is done.
 */
bool push_client__work(struct push_client *client, int fd, int timeout);
/* It may be called before the request is done, and then never waits. */
struct push_answer push_client__end(struct push_client *client);
