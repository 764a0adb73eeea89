#include "base/worker.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "base/rusage.h"
#include "base/units.h"

static void become_worker(pid_t parent)
{
	int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	sigset_t none;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(1);
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	dup2(nowhere, STDOUT_FILENO);
	close(nowhere);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

bool worker__start(struct worker *worker, void (*serve)(int fd, void *context), void *context)
{
	pid_t parent = getpid(), pid;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return false;
	/* A library that calls exit() in the child must have nothing to write a second time. */
	fflush(NULL);
	pid = fork();
	if (pid == 0) {
		close(ends[0]);
		become_worker(parent);
		serve(ends[1], context);
		_exit(0);
	}
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return false;
	}
	*worker = (struct worker){ .pid = pid, .fd = ends[0] };
	return true;
}

static bool is_only_read(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 &&
	       (S_ISDIR(status.st_mode) ||
		(S_ISREG(status.st_mode) &&
		 ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY || !status.st_nlink)));
}

void worker__close_shared(int fd)
{
	DIR *listing = opendir("/proc/self/fd");

	if (!listing)
		return;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		int other = (int)strtol(entry->d_name, NULL, 10);

		if (other > STDERR_FILENO && other != fd && !is_only_read(other))
			close(other);
	}
	closedir(listing);
}

void worker__limit_time(u64 limit)
{
	struct itimerval timer = { .it_value = { (time_t)(limit / NS_PER_SECOND),
						 (long)(limit % NS_PER_SECOND / NS_PER_US) } };

	signal(SIGPROF, SIG_DFL);
	setitimer(ITIMER_PROF, &timer, NULL);
}

int worker__stop(struct worker *worker)
{
	struct rusage usage = {};
	int status = 0;

	if (!worker->pid)
		return 0;
	kill(worker->pid, SIGKILL);
	TEMP_FAILURE_RETRY(wait4(worker->pid, &status, 0, &usage));
	worker->cpu_time = rusage__cpu_time(&usage);
	close(worker->fd);
	worker->pid = 0;
	return WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL ? WTERMSIG(status) : 0;
}

static bool send_all(int fd, const u8 *bytes, size_t size)
{
	for (ssize_t sent; size; bytes += sent, size -= sent) {
		sent = TEMP_FAILURE_RETRY(send(fd, bytes, size, MSG_NOSIGNAL));
		if (sent < 0)
			return false;
	}
	return true;
}

bool message__send(int fd, const void *bytes, size_t size)
{
	u64 length = size;

	return send_all(fd, (const u8 *)&length, sizeof(length)) && send_all(fd, bytes, size);
}

static bool receive_all(int fd, u8 *bytes, size_t size, int timeout)
{
	struct pollfd readable = { .fd = fd, .events = POLLIN };

	for (ssize_t got; size; bytes += got, size -= got) {
		if (TEMP_FAILURE_RETRY(poll(&readable, 1, timeout)) <= 0)
			return false;
		got = read(fd, bytes, size);
		if (got <= 0)
			return false;
	}
	return true;
}

bool message__receive(int fd, vec_u8 *message, int timeout)
{
	u64 length = 0;

	if (!receive_all(fd, (u8 *)&length, sizeof(length), timeout) || length > MAX_MESSAGE_BYTES)
		return false;
	vec_reserve(message, length);
	message->len = length;
	return receive_all(fd, message->items, length, timeout);
}
