/* Where the server listens, and with which token. */
#include "daemon/server.h"

#include <errno.h>
#include <pthread.h>

#include "daemon/admission.h"
#include "daemon/routes.h"
#include "daemon/secret.h"
#include "pipeline/options_listen.h"

#define BACKLOG 512

struct server {
	struct site site;
	union endpoint asked, bound; /* they differ if the port was 0 */
	int listener;
	struct http *http;
	pthread_mutex_t lock;
	char *token; /* or NULL; under the lock */
};

static bool answer_now(void *context, const struct request *request,
		       const struct http_counts *counts, struct answer *answer)
{
	struct server *server = context;
	enum http_status status;

	pthread_mutex_lock(&server->lock);
	status = admission__judge(request, server->token);
	pthread_mutex_unlock(&server->lock);
	if (status == HTTP_OK)
		return routes__answer_now(&server->site, request, counts, answer);
	admission__refuse(request, status, answer);
	return true;
}

static void answer_later(void *context, const struct request *request, struct answer *answer)
{
	routes__answer_later(&((struct server *)context)->site, request, answer);
}

/* Were it held against the budget, any client could lower the sampling rate. */
static void charge(void *context, u64 time)
{
	board__add_query_time(((struct server *)context)->site.served.board, time);
}

static const char *advice_on(int number)
{
	if (number == EADDRINUSE)
		return " (choose another port; 0 picks a free one)";
	if (number == EADDRNOTAVAIL)
		return " (no interface of this host has that address)";
	return number == EACCES ? " (choose a port above 1023)" : "";
}

/* Sets the port, if that was 0. After a failure, errno has its cause. */
static int listen_at(union endpoint *endpoint, struct error *error)
{
	int family = endpoint->any.sa_family, on = 1, off = 0;
	AUTO_CLOSE int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	socklen_t size = sizeof(*endpoint);
	int number;

	if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0 &&
	    (family != AF_INET6 ||
	     setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off)) == 0) &&
	    bind(fd, &endpoint->any, size) == 0 && listen(fd, BACKLOG) == 0 &&
	    getsockname(fd, &endpoint->any, &size) == 0)
		return take_fd(&fd);
	number = errno;
	error__set(error, false, "cannot listen on %s: %s%s", endpoint__text(endpoint).text,
		   strerror(number), advice_on(number));
	errno = number;
	return -1;
}

static bool read_token(const struct listen_options *options, const union endpoint *endpoint,
		       char **token, struct error *error)
{
	if (options->token_file)
		return (*token = secret__read(options->token_file, "--token-file", error));
	return endpoint__is_loopback(endpoint) ||
	       fail_usage(error,
			  "--listen %s is not loopback, so it needs --token-file FILE: profiles "
			  "reveal addresses",
			  endpoint__text(endpoint).text);
}

static void swap_token(struct server *server, char **token)
{
	char *old = server->token;

	pthread_mutex_lock(&server->lock);
	server->token = *token;
	pthread_mutex_unlock(&server->lock);
	*token = old;
}

static void hang_up(struct server *server)
{
	AUTO_CLOSE int listener = take_fd(&server->listener);

	/* A request may be waiting for this thread to store a window. */
	board__close(server->site.served.board);
	http__free(&server->http);
	board__open(server->site.served.board);
	/* A forked worker may have a copy, which would keep the port taken. */
	shutdown(listener, SHUT_RDWR);
}

/* Takes the listener, which may be -1 with its error. */
static bool serve(struct server *server, int listener, struct error *error)
{
	const struct http_handler handler = { answer_now, answer_later, charge, server };

	server->listener = listener;
	if (listener < 0 || !(server->http = http__start(listener, &handler, error)))
		return false;
	log__say(server->site.served.log, "listening on http://%s",
		 endpoint__text(&server->bound).text);
	return true;
}

/* The old address is served until the new one is ours, unless it is what stands in the way. */
static int take_address(struct server *server, union endpoint *endpoint, struct error *error)
{
	int listener = listen_at(endpoint, error);
	struct error second;

	if (listener >= 0 || errno != EADDRINUSE || !server->http ||
	    endpoint__port(endpoint) != endpoint__port(&server->bound))
		return listener;
	hang_up(server);
	listener = listen_at(endpoint, error);
	if (listener < 0 && !serve(server, listen_at(&server->bound, &second), &second))
		log__say(server->site.served.log, "%s", second.message);
	return listener;
}

bool server__reload(struct server *server, const struct listen_options *options,
		    struct error *error)
{
	CLEANUP(secret__free) char *token = NULL;
	union endpoint asked, bound;
	int listener;

	if (!endpoint__parse(options->address, &asked, error) ||
	    !read_token(options, &asked, &token, error))
		return false;
	if (server->http &&
	    strcmp(endpoint__text(&asked).text, endpoint__text(&server->asked).text) == 0) {
		swap_token(server, &token);
		return true;
	}
	bound = asked;
	listener = take_address(server, &bound, error);
	if (listener < 0)
		return false;
	/* Neither address may be served with the other's token, or its lack of one. */
	hang_up(server);
	swap_token(server, &token);
	server->asked = asked;
	server->bound = bound;
	return serve(server, listener, error);
}

struct server *server__start(const struct listen_options *options, const struct served *served,
			     struct error *error)
{
	struct server *server = NEW(struct server);

	server->site.served = *served;
	server->listener = -1;
	pthread_mutex_init(&server->lock, NULL);
	if (!queries__open(&server->site.queries, served->store, served->board, error) ||
	    !server__reload(server, options, error))
		server__free(&server);
	return server;
}

void server__free(struct server **pointer)
{
	struct server *server = *pointer;

	if (!server)
		return;
	hang_up(server);
	queries__close(&server->site.queries);
	secret__free(&server->token);
	pthread_mutex_destroy(&server->lock);
	free(server);
	*pointer = NULL;
}
