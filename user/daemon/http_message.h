/* A request and its answer, apart from the library that carries them. */
#pragma once

#include "base/vec.h"

#define TEXT_TYPE "text/plain; charset=utf-8"
#define HTML_TYPE "text/html; charset=utf-8"
#define JSON_TYPE "application/json"

enum http_status {
	HTTP_OK = 200,
	HTTP_BAD_REQUEST = 400,
	HTTP_UNAUTHORIZED = 401,
	HTTP_FORBIDDEN = 403,
	HTTP_NOT_FOUND = 404,
	HTTP_BAD_METHOD = 405,
	HTTP_TOO_MANY = 429,
	HTTP_FAILED = 500,
	HTTP_UNAVAILABLE = 503,
};

struct parameter {
	const char *name, *value; /* decoded; the value is empty if there was none */
};

/* Its strings last until it has been answered. A header that it lacks is NULL. */
struct request {
	const char *method, *path;
	const char *host, *authorization;
	char *password; /* of Basic authentication */
	VEC(struct parameter) parameters;
	bool has_nul; /* in a parameter */
	/* Descriptors to poll: */
	int client;   /* hangs up when the client leaves */
	int stopping; /* readable once the server stops */
};

struct header {
	const char *name, *value;
};

struct answer {
	enum http_status status;
	const char *type;
	struct header headers[2]; /* beyond those of every answer; constants */
	/* A file in memory, so that no slow client adds to the daemon's own; or -1 for none. */
	int body;
};

#define NO_ANSWER ((struct answer){ .body = -1 })

/* The last value of a parameter, or NULL. */
const char *request__value(const struct request *request, const char *name);

#define ABANDONED_SENTENCE "the server is stopping, or the client closed its side of the connection"

enum wait_end {
	WAIT_READY,
	WAIT_TIME_UP,
	WAIT_ABANDONED, /* the client left, or the server stops */
};

/* Waits for `fd`, which may be -1, to be readable, until a time by clock__now(). */
enum wait_end request__wait(const struct request *request, int fd, u64 deadline);

/* Gives the answer a new, empty body. False, with errno, if it cannot. */
bool answer__new_body(struct answer *answer);
/* The same, with a stream to write it, which the caller closes; or NULL. */
FILE *answer__open(struct answer *answer);
u64 answer__size(const struct answer *answer);
void answer__free(struct answer *answer);
