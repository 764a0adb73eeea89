#include "pipeline/live_command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include "base/thread.h"
#include "base/units.h"

#define KEPT_BYTES 8192
/* As much as a pipe holds, so that one read empties it. */
#define READ_BYTES 65536
#define POLL_MS 5

/* Drops whole lines, if it can. */
static void trim(struct kept_output *output)
{
	size_t excess = output->bytes.len - MIN(output->bytes.len, KEPT_BYTES);
	const u8 *line_end;

	if (!excess)
		return;
	line_end = memchr(output->bytes.items + excess, '\n', KEPT_BYTES - 1);
	if (line_end)
		excess = line_end + 1 - output->bytes.items;
	vec_remove(&output->bytes, 0, excess);
	output->is_cut = true;
}

static void *keep(void *context)
{
	struct kept_output *output = context;
	struct pollfd waits[] = { { .fd = output->pipe, .events = POLLIN },
				  { .fd = output->stop, .events = POLLIN } };

	vec_reserve(&output->bytes, KEPT_BYTES + READ_BYTES);
	while (!waits[1].revents && TEMP_FAILURE_RETRY(poll(waits, ARRAY_SIZE(waits), -1)) > 0 &&
	       waits[0].revents) {
		ssize_t size =
			read(output->pipe, output->bytes.items + output->bytes.len, READ_BYTES);

		if (size <= 0)
			break;
		output->bytes.len += size;
		trim(output);
	}
	return NULL;
}

bool live_command__prepare(struct command *command, char *const *arguments,
			   struct kept_output *output, struct error *error)
{
	int ends[2] = { -1, -1 };
	bool has_pipe = pipe2(ends, O_CLOEXEC) == 0;
	AUTO_CLOSE int reader = ends[0], writer = ends[1], stop = eventfd(0, EFD_CLOEXEC);

	if (!has_pipe || stop < 0)
		return fail(error, "cannot start '%s': %s", arguments[0], strerror(errno));
	if (!command__prepare_aside(command, arguments, writer, error))
		return false;
	*output = (struct kept_output){ .pipe = reader, .stop = stop };
	if (!thread__start(&output->thread, keep, output))
		return fail(error, "cannot start a thread for the output of '%s' (see ulimit -u)",
			    arguments[0]);
	output->is_open = true;
	reader = stop = -1;
	return true;
}

void kept_output__close(struct kept_output *output)
{
	if (!output->is_open)
		return;
	eventfd_write(output->stop, 1);
	pthread_join(output->thread, NULL);
	close(output->pipe);
	close(output->stop);
	output->is_open = false;
}

void kept_output__free(struct kept_output *output)
{
	kept_output__close(output);
	vec_free(&output->bytes);
}

bool live_command__has_ended(const struct command *command)
{
	siginfo_t end = {};

	return !command->pid || waitid(P_PID, command->pid, &end, WEXITED | WNOHANG | WNOWAIT) ||
	       end.si_pid;
}

void live_command__signal(const struct command *command, int signal)
{
	pid_t whom = getpgid(command->pid) == command->pid ? -command->pid : command->pid;

	if (!command->pid)
		return;
	kill(whom, signal);
	/* One that is stopped would not act on it. */
	kill(whom, SIGCONT);
}

bool live_command__await(const struct command *command, u64 patience, int fd)
{
	u64 deadline = clock__now() + patience;

	while (!live_command__has_ended(command)) {
		if (clock__now() >= deadline ||
		    poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, POLL_MS) > 0)
			return false;
	}
	return true;
}
