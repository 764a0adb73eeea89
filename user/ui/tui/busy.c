#include "ui/tui/busy.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "base/thread.h"

#define MOMENT_MS 10

/* One thread does all such work, because a process that it starts would die with it. */
struct busy {
	pthread_t thread;
	int asked, done;	     /* eventfds */
	void (*_Atomic run)(void *); /* NULL when it is done, and to end the thread */
	void *context;
};

static void await(int fd)
{
	eventfd_t count;

	TEMP_FAILURE_RETRY(eventfd_read(fd, &count));
}

/* The handlers of these restore the terminal, and would not run if they were blocked. */
static void unblock_crashes(void)
{
	static const int crashes[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL };
	sigset_t set;

	sigemptyset(&set);
	array_for_each(number, crashes)
		sigaddset(&set, *number);
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

static void *serve(void *context)
{
	struct busy *busy = context;

	unblock_crashes();
	for (await(busy->asked); busy->run; await(busy->asked)) {
		busy->run(busy->context);
		busy->run = NULL;
		eventfd_write(busy->done, 1);
	}
	return NULL;
}

static void release(struct tui *tui)
{
	cleanup_fd(&tui->busy->asked);
	cleanup_fd(&tui->busy->done);
	free(tui->busy);
	tui->busy = NULL;
}

static bool start(struct tui *tui)
{
	struct busy *busy = tui->busy = NEW(struct busy);

	busy->asked = eventfd(0, EFD_CLOEXEC);
	busy->done = eventfd(0, EFD_CLOEXEC);
	if (busy->asked < 0 || busy->done < 0 || !thread__start(&busy->thread, serve, busy))
		release(tui);
	return tui->busy;
}

void busy__free(struct tui *tui)
{
	if (!tui->busy)
		return;
	eventfd_write(tui->busy->asked, 1);
	pthread_join(tui->busy->thread, NULL);
	release(tui);
}

static bool is_stopping(const struct tui *tui)
{
	return tui->typed.len && tui->typed.items[0] == PRESS_STOP;
}

size_t busy__take_keys(struct tui *tui)
{
	size_t count = 0;

	for (u32 key; !is_stopping(tui) && (key = terminal__key(tui->terminal)); count++) {
		if (key == PRESS_STOP)
			tui->typed.len = 0;
		vec_push(&tui->typed, key);
	}
	return count;
}

void busy__describe(const struct tui *tui, const char *message, char *text, size_t size)
{
	size_t keys = 0;

	vec_for_each(key, &tui->typed)
		keys += *key != PRESS_REDRAW;
	if (is_stopping(tui))
		snprintf(text, size, "%s (then leaving)", message);
	else if (keys)
		snprintf(text, size, "%s (%zu %s)", message, keys,
			 keys == 1 ? "key waits" : "keys wait");
	else
		snprintf(text, size, "%s", message);
}

void busy__run(struct tui *tui, const char *message, void (*run)(void *context), void *context)
{
	struct pollfd fds[] = { { .events = POLLIN }, { tui->terminal->fd, POLLIN, 0 } };
	char text[sizeof(tui->message)];

	if (!tui->busy && !start(tui)) {
		tui__say_busy(tui, message);
		run(context);
		return;
	}
	tui->busy->context = context;
	tui->busy->run = run;
	eventfd_write(tui->busy->asked, 1);
	fds[0].fd = tui->busy->done;
	poll(fds, 1, MOMENT_MS);
	while (tui->busy->run) {
		busy__take_keys(tui);
		busy__describe(tui, message, text, sizeof(text));
		tui__say_busy(tui, text);
		/* A terminal that has hung up stays readable. */
		poll(fds, is_stopping(tui) ? 1 : 2, -1);
	}
	await(tui->busy->done);
}
