#include "daemon/http.h"

#include <errno.h>
#include <fcntl.h>
#include <microhttpd.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "base/file.h"
#include "base/library.h"
#include "base/thread.h"
#include "base/units.h"

#define SILENCE_SECONDS 20
/* A client has so long to take an answer, however steadily it reads. */
#define DELIVERY_TIME (120 * NS_PER_SECOND)
#define BLOCK_BYTES (16 << 10)
/* For connections that were ended, until the library has closed them. */
#define SPARE_CONNECTIONS 16

#define MHD_FUNCTIONS(X)                        \
	X(MHD_start_daemon)                     \
	X(MHD_stop_daemon)                      \
	X(MHD_get_connection_info)              \
	X(MHD_get_connection_values_n)          \
	X(MHD_lookup_connection_value)          \
	X(MHD_basic_auth_get_username_password) \
	X(MHD_free)                             \
	X(MHD_suspend_connection)               \
	X(MHD_resume_connection)                \
	X(MHD_create_response_from_callback)    \
	X(MHD_add_response_header)              \
	X(MHD_queue_response)                   \
	X(MHD_destroy_response)

struct client {
	struct MHD_Connection *connection;
	u64 last_request; /* or when it connected */
	bool has_job;
};

/* Only the library's thread touches what the lock does not guard. */
struct http {
	struct {
		MHD_FUNCTIONS(LIBRARY_MEMBER)
	} mhd;
	struct MHD_Daemon *daemon;
	struct http_handler handler;
	int stopping;
	VEC(struct client) clients;
	u64 charged;
	struct http_counts counts;

	pthread_mutex_t lock;
	pthread_cond_t job_ended;
	u32 running_jobs;
	bool stops;
};

struct exchange {
	struct http *http;
	struct MHD_Connection *connection;
	struct request request;
	struct answer answer;
	pthread_t thread;
	bool is_job, is_joined;
};

struct delivery {
	struct http *http;
	struct answer answer;
	u64 deadline;
};

static const struct header common_headers[] = {
	{ "Cache-Control", "no-store" },
	{ "X-Content-Type-Options", "nosniff" },
	{ "Referrer-Policy", "no-referrer" },
	{ "Cross-Origin-Resource-Policy", "same-origin" },
	{ "Content-Security-Policy",
	  "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
	  "img-src data:; form-action 'self'; frame-ancestors 'none'; base-uri 'none'" },
};

/* From each callback that a client can cause again and again. */
static void charge_library_thread(struct http *http)
{
	u64 time = clock__thread();

	http->handler.charge(http->handler.context, time - http->charged);
	http->charged = time;
}

static int socket_of(const struct http *http, struct MHD_Connection *connection)
{
	return http->mhd.MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
		->connect_fd;
}

/* NULL if it was evicted. */
static struct client *find_client(const struct http *http, const struct MHD_Connection *connection)
{
	vec_for_each(client, &http->clients) {
		if (client->connection == connection)
			return client;
	}
	return NULL;
}

static void forget_client(struct http *http, struct client *client)
{
	*client = http->clients.items[--http->clients.len];
}

static void evict_idlest(struct http *http)
{
	struct client *idlest = NULL;

	vec_for_each(client, &http->clients) {
		if (!client->has_job && (!idlest || client->last_request < idlest->last_request))
			idlest = client;
	}
	if (!idlest)
		return;
	shutdown(socket_of(http, idlest->connection), SHUT_RDWR);
	forget_client(http, idlest);
	http->counts.evictions++;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **state UNUSED,
			  enum MHD_ConnectionNotificationCode code)
{
	struct http *http = context;
	struct client *client = find_client(http, connection);

	if (code == MHD_CONNECTION_NOTIFY_STARTED) {
		if (http->clients.len >= MAX_CONNECTIONS)
			evict_idlest(http);
		vec_push(&http->clients, (struct client){ connection, clock__now(), false });
	} else if (client) {
		forget_client(http, client);
	}
	charge_library_thread(http);
}

static void note_request(struct http *http, const struct MHD_Connection *connection, bool has_job)
{
	struct client *client = find_client(http, connection);

	if (client)
		*client = (struct client){ client->connection, clock__now(), has_job };
}

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind UNUSED,
				     const char *name, size_t name_size, const char *value,
				     size_t value_size)
{
	struct request *request = context;

	value = value ?: "";
	request->has_nul |= strlen(name) != name_size || strlen(value) != value_size;
	if (*name || *value)
		vec_push(&request->parameters, (struct parameter){ name, value });
	return MHD_YES;
}

static struct exchange *exchange__new(struct http *http, struct MHD_Connection *connection,
				      const char *path, const char *method)
{
	struct exchange *exchange = NEW(struct exchange);
	struct request *request = &exchange->request;

	*exchange = (struct exchange){ http, connection, .answer = NO_ANSWER };
	request->method = method;
	request->path = path;
	request->client = socket_of(http, connection);
	request->stopping = http->stopping;
	request->host = http->mhd.MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host");
	request->authorization =
		http->mhd.MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Authorization");
	http->mhd.MHD_free(
		http->mhd.MHD_basic_auth_get_username_password(connection, &request->password));
	http->mhd.MHD_get_connection_values_n(connection, MHD_GET_ARGUMENT_KIND, add_parameter,
					      request);
	return exchange;
}

static void join_job(struct exchange *exchange)
{
	if (!exchange->is_joined)
		pthread_join(exchange->thread, NULL);
	exchange->is_joined = true;
}

static void on_completion(void *context, struct MHD_Connection *connection, void **state,
			  enum MHD_RequestTerminationCode code UNUSED)
{
	struct exchange *exchange = *state;
	struct http *http = context;

	if (!exchange)
		return;
	if (exchange->is_job) {
		join_job(exchange);
		http->counts.jobs--;
		note_request(http, connection, false);
	}
	answer__free(&exchange->answer);
	vec_free(&exchange->request.parameters);
	http->mhd.MHD_free(exchange->request.password);
	free(exchange);
	*state = NULL;
}

static ssize_t read_delivery(void *context, uint64_t offset, char *buffer, size_t size)
{
	const struct delivery *delivery = context;

	charge_library_thread(delivery->http);
	size = file__read_at(delivery->answer.body, offset, buffer, size);
	return size && clock__now() < delivery->deadline ? (ssize_t)size
							 : MHD_CONTENT_READER_END_WITH_ERROR;
}

static void free_delivery(void *context)
{
	answer__free(&((struct delivery *)context)->answer);
	free(context);
}

static enum MHD_Result deliver(struct http *http, struct exchange *exchange)
{
	struct delivery *delivery = NEW(struct delivery);
	const struct answer *answer = &delivery->answer;
	struct MHD_Response *response;
	enum MHD_Result result;

	*delivery = (struct delivery){ http, exchange->answer, clock__now() + DELIVERY_TIME };
	exchange->answer = NO_ANSWER;
	response = http->mhd.MHD_create_response_from_callback(
		answer__size(answer), BLOCK_BYTES, read_delivery, delivery, free_delivery);
	if (!response) {
		free_delivery(delivery);
		return MHD_NO;
	}
	http->mhd.MHD_add_response_header(response, "Content-Type", answer->type);
	array_for_each(header, common_headers)
		http->mhd.MHD_add_response_header(response, header->name, header->value);
	array_for_each(header, answer->headers) {
		if (header->name)
			http->mhd.MHD_add_response_header(response, header->name, header->value);
	}
	http->counts.answers[answer->status / 100]++;
	result = http->mhd.MHD_queue_response(exchange->connection, answer->status, response);
	http->mhd.MHD_destroy_response(response);
	charge_library_thread(http);
	return result;
}

static void *run_job(void *context)
{
	struct exchange *exchange = context;
	struct http *http = exchange->http;

	http->handler.answer_later(http->handler.context, &exchange->request, &exchange->answer);
	http->handler.charge(http->handler.context, clock__thread());
	pthread_mutex_lock(&http->lock);
	http->mhd.MHD_resume_connection(exchange->connection);
	http->running_jobs--;
	pthread_cond_signal(&http->job_ended);
	pthread_mutex_unlock(&http->lock);
	return NULL;
}

/* The lock keeps the job from resuming its connection before that is suspended. */
static bool start_job(struct http *http, struct exchange *exchange)
{
	pthread_mutex_lock(&http->lock);
	exchange->is_job = !http->stops && thread__start(&exchange->thread, run_job, exchange);
	if (exchange->is_job) {
		http->mhd.MHD_suspend_connection(exchange->connection);
		http->running_jobs++;
		http->counts.jobs++;
	}
	pthread_mutex_unlock(&http->lock);
	note_request(http, exchange->connection, exchange->is_job);
	return exchange->is_job;
}

/* It is called after the headers, for each piece of a body, at the end, and after a job. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
				  const char *path, const char *method, const char *version UNUSED,
				  const char *body UNUSED, size_t *body_size, void **state)
{
	struct exchange *exchange = *state;
	struct http *http = context;

	if (!exchange) {
		*state = exchange = exchange__new(http, connection, path, method);
		/* An answer at this point closes the connection, and spares us the body. */
		if (strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0)
			return MHD_YES;
	}
	if (*body_size) {
		*body_size = 0;
		charge_library_thread(http);
		return MHD_YES;
	}
	if (exchange->is_job) {
		join_job(exchange);
		return deliver(http, exchange);
	}
	note_request(http, connection, false);
	if (http->handler.answer_now(http->handler.context, &exchange->request, &http->counts,
				     &exchange->answer))
		return deliver(http, exchange);
	return start_job(http, exchange) ? MHD_YES : MHD_NO;
}

static bool start_library(struct http *http, int listener, struct error *error)
{
	/* The library closes it. */
	int copy = fcntl(listener, F_DUPFD_CLOEXEC, 0);
	sigset_t all, previous;

	http->stopping = eventfd(0, EFD_CLOEXEC);
	/* Its thread inherits the mask. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &previous);
	/* clang-format off */
	if (copy >= 0 && http->stopping >= 0)
		http->daemon = http->mhd.MHD_start_daemon(
			MHD_USE_POLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL,
			on_request, http,
			MHD_OPTION_LISTEN_SOCKET, copy,
			MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS + SPARE_CONNECTIONS,
			MHD_OPTION_CONNECTION_TIMEOUT, SILENCE_SECONDS,
			MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)BLOCK_BYTES,
			MHD_OPTION_NOTIFY_CONNECTION, on_connection, http,
			MHD_OPTION_NOTIFY_COMPLETED, on_completion, http,
			MHD_OPTION_END);
	/* clang-format on */
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	return http->daemon || fail(error, "cannot start the HTTP server: %s", strerror(errno));
}

struct http *http__start(int listener, const struct http_handler *handler, struct error *error)
{
	struct http *http = NEW(struct http);

	http->handler = *handler;
	http->stopping = -1;
	pthread_mutex_init(&http->lock, NULL);
	pthread_cond_init(&http->job_ended, NULL);
	if (!LIBRARY_LOAD(&http->mhd, MHD_SONAME, MHD_PACKAGE, MHD_FUNCTIONS, error) ||
	    !start_library(http, listener, error))
		http__free(&http);
	return http;
}

/* The library must not be stopped while it has a suspended connection. */
static void end_jobs(struct http *http)
{
	HOLD(&http->lock);

	http->stops = true;
	eventfd_write(http->stopping, 1);
	while (http->running_jobs)
		pthread_cond_wait(&http->job_ended, &http->lock);
}

void http__free(struct http **pointer)
{
	struct http *http = *pointer;

	if (!http)
		return;
	if (http->daemon) {
		end_jobs(http);
		http->mhd.MHD_stop_daemon(http->daemon);
	}
	cleanup_fd(&http->stopping);
	vec_free(&http->clients);
	pthread_cond_destroy(&http->job_ended);
	pthread_mutex_destroy(&http->lock);
	free(http);
	*pointer = NULL;
}
