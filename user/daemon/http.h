/*
 * HTTP, by libmicrohttpd. One thread serves all connections and never waits for any; a request
 * that takes time is a job, with a thread of its own.
 */
#pragma once

#include "base/error.h"
#include "daemon/http_message.h"

/* Past this, each new connection ends the one that has gone longest without a request. */
#define MAX_CONNECTIONS 64
#define MAX_JOBS 8

struct http_counts {
	u32 jobs;	/* now; each counts until its answer is delivered */
	u64 answers[6]; /* by the status's first digit */
	u64 evictions;
};

struct http_handler {
	/* Answers without waiting; or returns false, if there are under MAX_JOBS jobs. */
	bool (*answer_now)(void *context, const struct request *request,
			   const struct http_counts *counts, struct answer *answer);
	/* Then this answers, on a job's thread. */
	void (*answer_later)(void *context, const struct request *request, struct answer *answer);
	/* The server's threads used so many more nanoseconds of CPU time. */
	void (*charge)(void *context, u64 time);
	void *context;
};

struct http;

/* Serves a listening socket, which stays the caller's. NULL if it cannot. */
struct http *http__start(int listener, const struct http_handler *handler, struct error *error);
void http__free(struct http **pointer);
