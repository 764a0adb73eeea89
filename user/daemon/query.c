#include "daemon/query.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/rusage.h"
#include "base/text.h"
#include "store/store.h"
#include "ui/html/html.h"

#define QUERY_SECONDS 120
#define QUERY_MEMORY_MIB 1024
#define QUERY_OUTPUT_MIB 64
#define QUERY_NICENESS 10
#define USAGE_STATUS 2
#define COMPLAINT_PREFIX "memtrace: "
/* In the error for a key that was not recorded. */
#define NOT_RECORDED_PHRASE "record them with"
#define NARROW_IT "(ask for a shorter range, or run memtrace report on the store)"

struct child {
	pid_t pid;
	int handle;	/* readable once it has ended */
	int complaints; /* its stderr, a file */
	int lifeline;	/* its stdin: when this is closed, the kernel kills it */
};

bool queries__open(struct queries *queries, const char *store, struct board *board,
		   struct error *error)
{
	*queries = (struct queries){ store, board,
				     eventfd(MAX_RUNNING_QUERIES,
					     EFD_SEMAPHORE | EFD_NONBLOCK | EFD_CLOEXEC) };
	return queries->turns >= 0 ||
	       fail(error, "cannot start the HTTP server: %s", strerror(errno));
}

void queries__close(struct queries *queries)
{
	cleanup_fd(&queries->turns);
}

static void child__close(struct child *child)
{
	cleanup_fd(&child->handle);
	cleanup_fd(&child->complaints);
	cleanup_fd(&child->lifeline);
}

static vec_text child_environment(void)
{
	vec_text variables = {};

	vec_push(&variables, SERVED_VARIABLE "=1");
	for (char **variable = environ; *variable; variable++)
		vec_push(&variables, *variable);
	vec_push(&variables, NULL);
	return variables;
}

/* Returns an error number. `streams` become its first three descriptors, and it gets no others. */
static int spawn_self(pid_t *pid, const char *const *words, const int streams[3])
{
	AUTO_VEC vec_text variables = child_environment();
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none, all;
	int result;

	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
						      POSIX_SPAWN_SETPGROUP);
	posix_spawn_file_actions_init(&actions);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_adddup2(&actions, streams[fd], fd);
	posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
	/* That is still this program after an upgrade has replaced its file. */
	result = posix_spawn(pid, "/proc/self/exe", &actions, &attributes, (char *const *)words,
			     (char *const *)variables.items);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return result;
}

static void lower_limit(pid_t pid, int resource, u64 most)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) != 0)
		return;
	limit.rlim_max = limit.rlim_cur = MIN(limit.rlim_cur, most);
	prlimit(pid, resource, &limit, NULL);
}

/* posix_spawn() can do none of this, but the child is still loading its libraries. */
static void confine(pid_t pid, int its_stdin)
{
	AUTO_CLOSE int score = -1;
	char path[64];

	/* When a pipe loses its last writer, the owner of its other end gets this signal. */
	fcntl(its_stdin, F_SETOWN, -pid);
	fcntl(its_stdin, F_SETSIG, SIGKILL);
	fcntl(its_stdin, F_SETFL, O_ASYNC);
	setpriority(PRIO_PGRP, pid, MAX(getpriority(PRIO_PROCESS, 0), QUERY_NICENESS));
	lower_limit(pid, RLIMIT_CORE, 0);
	lower_limit(pid, RLIMIT_FSIZE, (u64)QUERY_OUTPUT_MIB << 20);
#ifndef __SANITIZE_ADDRESS__ /* whose shadow memory would count */
	lower_limit(pid, RLIMIT_DATA, (u64)QUERY_MEMORY_MIB << 20);
#endif
	/* If the daemon's cgroup runs out of memory, the query goes first. */
	snprintf(path, sizeof(path), "/proc/%d/oom_score_adj", pid);
	score = open(path, O_WRONLY | O_CLOEXEC);
	if (score >= 0)
		file__write_all(score, (const u8 *)"1000", 4);
}

static bool open_streams(struct child *child, int *its_stdin, struct answer *answer)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0)
		return false;
	*its_stdin = ends[0];
	child->lifeline = ends[1];
	child->complaints = memfd_create("memtrace-complaints", MFD_CLOEXEC);
	return child->complaints >= 0 && answer__new_body(answer);
}

/* Even after a failure, a child that has a pid must be reaped. */
static bool start_child(struct child *child, const char *store, const vec_string *options,
			struct answer *answer)
{
	const char *start[] = { "memtrace", "report", "-i", store };
	AUTO_VEC vec_text words = {};
	AUTO_CLOSE int its_stdin = -1;

	array_for_each(word, start)
		vec_push(&words, *word);
	vec_for_each(option, options)
		vec_push(&words, *option);
	vec_push(&words, NULL);
	if (!open_streams(child, &its_stdin, answer))
		return false;
	errno = spawn_self(&child->pid, words.items,
			   (int[]){ its_stdin, answer->body, child->complaints });
	if (errno)
		return false;
	confine(child->pid, its_stdin);
	child->handle = (int)syscall(SYS_pidfd_open, child->pid, 0);
	return child->handle >= 0;
}

/* Its last line, which is its error if it has one. */
static const char *read_complaint(const struct child *child, char *text, size_t size)
{
	off_t end = lseek(child->complaints, 0, SEEK_END);
	size_t length =
		file__read_at(child->complaints, MAX(end - (off_t)size + 1, 0), text, size - 1);
	const char *line;

	text[length - (length && text[length - 1] == '\n')] = '\0';
	line = strrchr(text, '\n');
	line = line ? line + 1 : text;
	return text__starts_with(line, COMPLAINT_PREFIX) ? line + strlen(COMPLAINT_PREFIX) : line;
}

/* Ends it and its workers, if need be, and returns its wait status. */
static int reap(const struct child *child, struct board *board)
{
	struct rusage usage = {};
	int status = -1;

	if (!child->pid)
		return status;
	kill(-child->pid, SIGKILL);
	TEMP_FAILURE_RETRY(wait4(child->pid, &status, 0, &usage));
	board__add_query_time(board, rusage__cpu_time(&usage));
	return status;
}

static enum http_status judge(const struct child *child, int status, struct error *error)
{
	char text[4096];
	const char *complaint = read_complaint(child, text, sizeof(text));

	if (status == 0)
		return HTTP_OK;
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGXFSZ) {
		error__set(error, false, "the report has over %d MiB " NARROW_IT, QUERY_OUTPUT_MIB);
		return HTTP_BAD_REQUEST;
	}
	if (strstr(complaint, "out of memory")) {
		error__set(error, false, "the query needs over %d MiB of memory " NARROW_IT,
			   QUERY_MEMORY_MIB);
		return HTTP_UNAVAILABLE;
	}
	if (!WIFEXITED(status)) {
		error__set(error, false, "the query was ended by signal %d " NARROW_IT,
			   WTERMSIG(status));
		return HTTP_FAILED;
	}
	error__set(error, false, "%s", *complaint ? complaint : "the query failed without a word");
	if (text__starts_with(complaint, NO_WINDOWS_PHRASE))
		return HTTP_NOT_FOUND;
	if (WEXITSTATUS(status) == USAGE_STATUS || strstr(complaint, NOT_RECORDED_PHRASE))
		return HTTP_BAD_REQUEST;
	return HTTP_FAILED;
}

static enum http_status give_up(enum wait_end end, bool has_run, struct error *error)
{
	if (end != WAIT_TIME_UP)
		error__set(error, false, ABANDONED_SENTENCE);
	else if (has_run)
		error__set(error, false, "the query took over %d s " NARROW_IT, QUERY_SECONDS);
	else
		error__set(error, false, "other queries kept this one waiting for %d s: try again",
			   QUERY_SECONDS);
	return HTTP_UNAVAILABLE;
}

static enum http_status run_child(const struct queries *queries, const struct request *request,
				  const vec_string *options, struct answer *answer,
				  struct error *error)
{
	CLEANUP(child__close)
	struct child child = { .handle = -1, .complaints = -1, .lifeline = -1 };
	u64 deadline = clock__now() + QUERY_SECONDS * NS_PER_SECOND;
	enum wait_end end;
	int status;

	if (!start_child(&child, queries->store, options, answer)) {
		error__set(error, false, "cannot start the query: %s", strerror(errno));
		reap(&child, queries->board);
		return HTTP_UNAVAILABLE;
	}
	end = request__wait(request, child.handle, deadline);
	status = reap(&child, queries->board);
	return end == WAIT_READY ? judge(&child, status, error) : give_up(end, true, error);
}

enum http_status queries__run(const struct queries *queries, const struct request *request,
			      const vec_string *options, struct answer *answer, struct error *error)
{
	u64 deadline = clock__now() + QUERY_SECONDS * NS_PER_SECOND;
	enum http_status status;
	eventfd_t turn;

	do {
		enum wait_end end = request__wait(request, queries->turns, deadline);

		if (end != WAIT_READY)
			return give_up(end, false, error);
	} while (eventfd_read(queries->turns, &turn) != 0);
	status = run_child(queries, request, options, answer, error);
	eventfd_write(queries->turns, 1);
	return status;
}
