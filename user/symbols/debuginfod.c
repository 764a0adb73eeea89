#include "symbols/debuginfod.h"

#include <elfutils/debuginfod.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>

#include "base/library.h"
#include "base/units.h"
#include "base/worker.h"

/* How long a server may be silent, until it has shown that it is alive; and afterwards. */
#define FIRST_PATIENCE_MS 2500
#define FULL_PATIENCE_MS 90000
#define NOTABLE_DOWNLOAD (2 * NS_PER_SECOND)
#define MAX_SERVERS 32

/* The first byte of a message from the child. */
enum answer {
	ANSWER_PROGRESS,
	ANSWER_FOUND, /* the path follows */
	ANSWER_ABSENT,
	ANSWER_FAILED, /* or none came in time */
	ANSWER_NO_LIBRARY,
	ANSWER_INTERRUPTED,
};

struct request {
	enum fetch_kind kind;
	const char *build_id;
	const char *servers;
};

#define DEBUGINFOD_FUNCTIONS(X)      \
	X(debuginfod_begin)          \
	X(debuginfod_set_user_data)  \
	X(debuginfod_get_user_data)  \
	X(debuginfod_set_progressfn) \
	X(debuginfod_get_url)        \
	X(debuginfod_find_executable) X(debuginfod_find_debuginfo)

struct functions {
	DEBUGINFOD_FUNCTIONS(LIBRARY_MEMBER)
};

struct download {
	int fd;
	long bytes;
};

static bool load(struct functions *library)
{
	struct error error;

	return LIBRARY_LOAD(library, DEBUGINFOD_SONAME, "libdebuginfod1", DEBUGINFOD_FUNCTIONS,
			    &error);
}

static int on_progress(debuginfod_client *client, long bytes, long total UNUSED)
{
	struct functions library;
	struct download *download;

	/* It takes one of them to get at any context. */
	if (!load(&library))
		return 0;
	download = library.debuginfod_get_user_data(client);
	/* Until a server has begun to answer, the library counts the rounds of its loop. */
	if (bytes != download->bytes && library.debuginfod_get_url(client))
		message__send(download->fd, &(u8){ ANSWER_PROGRESS }, 1);
	download->bytes = bytes;
	return 0;
}

static int find(const struct functions *library, const struct request *request, int fd, char **path)
{
	debuginfod_client *client = library->debuginfod_begin();
	struct download download = { .fd = fd };

	if (!client)
		return -ENOMEM;
	library->debuginfod_set_user_data(client, &download);
	library->debuginfod_set_progressfn(client, on_progress);
	return (request->kind == FETCH_PROGRAM ? library->debuginfod_find_executable
					       : library->debuginfod_find_debuginfo)(
		client, (const u8 *)request->build_id, 0, path);
}

static void serve(int fd, void *context)
{
	const struct request *request = context;
	struct functions library;
	char message[1 + PATH_MAX] = { ANSWER_NO_LIBRARY }, *path = NULL;
	int result;

	setenv(DEBUGINFOD_URLS_ENV_VAR, request->servers, true);
	if (load(&library)) {
		result = find(&library, request, fd, &path);
		message[0] = result == -ENOENT ? ANSWER_ABSENT : ANSWER_FAILED;
		if (result >= 0 && path)
			snprintf(message, sizeof(message), "%c%s", ANSWER_FOUND, path);
	}
	message__send(fd, message, strlen(message) + 1);
}

/* Waits for the last message of a child, and ends it. */
static enum answer await(const struct debuginfod *debuginfod, struct worker *worker, int patience,
			 const char *name, char **path)
{
	AUTO_VEC vec_u8 message = {};
	enum answer answer;
	u64 notable = clock__now() + NOTABLE_DOWNLOAD;
	char sentence[256];
	int death;

	for (;;) {
		answer = worker->pid && message__receive(worker->fd, &message, patience) &&
					 message.len
				 ? message.items[0]
				 : ANSWER_FAILED;
		if (answer != ANSWER_PROGRESS)
			break;
		patience = FULL_PATIENCE_MS;
		if (name && debuginfod->tell && clock__now() > notable) {
			snprintf(sentence, sizeof(sentence),
				 "Downloading debug information for %.64s.", name);
			debuginfod->tell(sentence);
			name = NULL;
		}
	}
	if (answer == ANSWER_FOUND && path)
		*path = strndup((const char *)message.items + 1, message.len - 1);
	death = worker__stop(worker);
	return death == SIGINT || death == SIGTERM || death == SIGHUP ? ANSWER_INTERRUPTED : answer;
}

/* With no server left, the list is a blank, and the library then looks only in its cache. */
static enum answer ask_all(struct debuginfod *debuginfod, struct request request, const char *name,
			   char **path)
{
	AUTO_VEC VEC(char) list = {};
	struct worker worker = {};

	vec_for_each(server, &debuginfod->servers) {
		size_t length = strlen(*server);

		vec_splice(&list, list.len, 0, *server, length);
		vec_push(&list, ' ');
	}
	vec_splice(&list, list.len, 0, " ", 2);
	request.servers = list.items;
	worker__start(&worker, serve, &request);
	return await(debuginfod, &worker, debuginfod->probed ? FULL_PATIENCE_MS : FIRST_PATIENCE_MS,
		     name, path);
}

/*
 * A server that is unpacking a large package is as silent as a dead one. But it says at once that
 * it lacks a made-up id, which must be new each time, since the client remembers such answers.
 */
static void drop_dead_servers(struct debuginfod *debuginfod)
{
	vec_string servers = debuginfod->servers;
	struct worker workers[MAX_SERVERS] = {};
	u64 deadline = clock__now() + FIRST_PATIENCE_MS * NS_PER_MS;
	char id[64];

	for (size_t i = 0; i < servers.len; i++) {
		snprintf(id, sizeof(id), "%016" PRIx64 "%016" PRIx64 "%08zx", clock__wall(),
			 (u64)getpid(), i);
		worker__start(&workers[i], serve,
			      &(struct request){ FETCH_DEBUG_FILE, id, servers.items[i] });
	}
	debuginfod->servers = (vec_string){};
	for (size_t i = 0; i < servers.len; i++) {
		u64 now = clock__now();
		int patience = (int)((deadline - MIN(now, deadline)) / NS_PER_MS);
		enum answer answer = await(debuginfod, &workers[i], patience, NULL, NULL);

		debuginfod->interrupted |= answer == ANSWER_INTERRUPTED;
		if (answer == ANSWER_FAILED)
			vec_push(&debuginfod->dead, servers.items[i]);
		else
			vec_push(&debuginfod->servers, servers.items[i]);
	}
	vec_free(&servers);
	debuginfod->probed = true;
}

static void list_servers(struct debuginfod *debuginfod)
{
	AUTO_FREE char *list = alloc__string(getenv(DEBUGINFOD_URLS_ENV_VAR) ?: "");

	for (char *rest = list, *server; (server = strsep(&rest, " \t\r\n"));) {
		if (*server && debuginfod->servers.len < MAX_SERVERS)
			vec_push(&debuginfod->servers, alloc__string(server));
	}
	debuginfod->started = true;
}

char *debuginfod__fetch(struct debuginfod *debuginfod, enum fetch_kind kind, const char *build_id,
			const char *name)
{
	struct request request = { .kind = kind, .build_id = build_id };
	bool was_probed;
	enum answer answer;
	char *path = NULL;

	if (!debuginfod)
		return NULL;
	if (!debuginfod->started)
		list_servers(debuginfod);
	was_probed = debuginfod->probed;
	if (!(debuginfod->servers.len + debuginfod->dead.len) || debuginfod->lacks_library ||
	    debuginfod->interrupted || build_id[strspn(build_id, "0123456789abcdef")])
		return NULL;
	answer = ask_all(debuginfod, request, name, &path);
	if (answer == ANSWER_FAILED && debuginfod->servers.len) {
		drop_dead_servers(debuginfod);
		if (!was_probed && debuginfod->servers.len && !debuginfod->interrupted)
			answer = ask_all(debuginfod, request, name, &path);
	}
	debuginfod->lacks_library = answer == ANSWER_NO_LIBRARY;
	debuginfod->interrupted |= answer == ANSWER_INTERRUPTED;
	return path;
}

void debuginfod__free(struct debuginfod *debuginfod)
{
	vec_string__free(&debuginfod->servers);
	vec_string__free(&debuginfod->dead);
}
