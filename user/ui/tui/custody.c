#include "ui/tui/custody.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <term.h>
#include <termios.h>

#include "base/file.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

struct sequence {
	u8 bytes[256];
	size_t length;
};

/* What signal handlers need, and so a global. They may not call ncurses. */
static struct {
	pid_t owner; /* 0 if there is none. Forked workers inherit all this, and must not use it. */
	int wake;
	int real_stderr, held_errors;
	struct termios found_modes, own_modes;
	struct sequence enter, leave, *learning;
	struct sigaction previous[NSIG];
	stack_t previous_stack;
	bool has_exit_handlers;
	volatile sig_atomic_t on_screen, changed, interrupted;
} held;

static const int stop_signals[] = { SIGINT, SIGTERM, SIGHUP };

static bool is_owner(void)
{
	return held.owner == getpid();
}

static void wake_up(void)
{
	file__write_all(held.wake, (const u8 *)&(u64){ 1 }, sizeof(u64));
}

static void leave_screen(void)
{
	pid_t foreground = tcgetpgrp(STDOUT_FILENO);

	if (held.on_screen)
		file__write_all(STDOUT_FILENO, held.leave.bytes, held.leave.length);
	held.on_screen = false;
	/* A shell that has the terminal again has set its own modes. */
	if (foreground <= 0 || foreground == getpgrp())
		tcsetattr(STDOUT_FILENO, TCSANOW, &held.found_modes);
}

static void release_stderr(void)
{
	u8 bytes[1024];
	size_t size;

	if (held.held_errors < 0)
		return;
	dup2(held.real_stderr, STDERR_FILENO);
	for (u64 at = 0; (size = file__read_at(held.held_errors, at, bytes, sizeof(bytes)));
	     at += size)
		file__write_all(STDERR_FILENO, bytes, size);
	close(take_fd(&held.real_stderr));
	close(take_fd(&held.held_errors));
}

static void hold_stderr(void)
{
	held.held_errors = isatty(STDERR_FILENO) ? memfd_create("stderr", MFD_CLOEXEC) : -1;
	if (held.held_errors < 0)
		return;
	held.real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	if (held.real_stderr < 0)
		close(take_fd(&held.held_errors));
	else
		dup2(held.held_errors, STDERR_FILENO);
}

static void give_back(void)
{
	if (!is_owner())
		return;
	leave_screen();
	release_stderr();
	held.owner = 0;
}

/* A fault comes again by itself, with its address, when the handler returns. */
static void on_fatal(int number, siginfo_t *info, void *context UNUSED)
{
	give_back();
	sigaction(number, &held.previous[number], NULL);
	if (info->si_code <= 0 || (number != SIGSEGV && number != SIGBUS))
		raise(number);
}

/* A second Ctrl-C means that the browser is too busy to see the first. */
static void on_interrupt(int number, siginfo_t *info, void *context)
{
	int saved_errno = errno;

	if (held.interrupted || !is_owner())
		on_fatal(number, info, context);
	held.interrupted = true;
	wake_up();
	errno = saved_errno;
}

static void on_resize(int number UNUSED, siginfo_t *info UNUSED, void *context UNUSED)
{
	int saved_errno = errno;

	held.changed = true;
	if (is_owner())
		wake_up();
	errno = saved_errno;
}

/* With the signal itself, which the kernel drops if no shell is there to continue us. */
static void stop_until_continued(void)
{
	struct sigaction own;
	sigset_t stop;

	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	sigaction(SIGTSTP, &(struct sigaction){ .sa_handler = SIG_DFL }, &own);
	pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
	raise(SIGTSTP);
	sigaction(SIGTSTP, &own, NULL);
}

static void on_suspend(int number, siginfo_t *info, void *context)
{
	int saved_errno = errno;

	if (!is_owner())
		return;
	leave_screen();
	stop_until_continued();
	/* In the background, setting the modes stops us again, until we are in the foreground. */
	if (!custody__is_asked_to_stop() && held.leave.length) {
		tcsetattr(STDOUT_FILENO, TCSANOW, &held.own_modes);
		held.on_screen = true;
		file__write_all(STDOUT_FILENO, held.enter.bytes, held.enter.length);
	}
	on_resize(number, info, context);
	errno = saved_errno;
}

/* clang-format off */
static const struct {
	int number;
	void (*handle)(int number, siginfo_t *info, void *context);
} handlers[] = {
	{ SIGWINCH, on_resize }, { SIGTSTP, on_suspend }, { SIGINT, on_interrupt },
	{ SIGTERM, on_fatal }, { SIGHUP, on_fatal }, { SIGQUIT, on_fatal }, { SIGPIPE, on_fatal },
	{ SIGSEGV, on_fatal }, { SIGBUS, on_fatal }, { SIGILL, on_fatal }, { SIGFPE, on_fatal },
	{ SIGABRT, on_fatal }, { SIGTRAP, on_fatal }, { SIGSYS, on_fatal }, { SIGALRM, on_fatal },
	{ SIGUSR1, on_fatal }, { SIGUSR2, on_fatal }, { SIGXCPU, on_fatal }, { SIGXFSZ, on_fatal },
};
/* clang-format on */

static void catch_signals(void)
{
	static char stack[64 << 10]; /* for when the real one has overflowed */

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, &held.previous_stack);
	array_for_each(handler, handlers) {
		struct sigaction action = { .sa_sigaction = handler->handle,
					    .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK };

		sigaction(handler->number, NULL, &held.previous[handler->number]);
		if (held.previous[handler->number].sa_handler != SIG_IGN ||
		    handler->number == SIGWINCH)
			sigaction(handler->number, &action, NULL);
	}
}

void custody__begin(int wake)
{
	/* In the background this stops us, so that we never take a shell's modes for the user's. */
	tcdrain(STDOUT_FILENO);
	tcgetattr(STDOUT_FILENO, &held.found_modes);
	held.wake = wake;
	held.changed = held.interrupted = false;
	held.enter.length = held.leave.length = 0;
	hold_stderr();
	held.owner = getpid();
	catch_signals();
	if (held.has_exit_handlers)
		return;
	held.has_exit_handlers = true;
	atexit(give_back);
	at_quick_exit(give_back);
#ifdef __SANITIZE_ADDRESS__
	__sanitizer_set_death_callback(give_back);
#endif
}

static int learn_byte(int byte)
{
	if (held.learning->length < sizeof(held.learning->bytes))
		held.learning->bytes[held.learning->length++] = byte;
	return byte;
}

static void learn(struct sequence *sequence, const char *capability)
{
	held.learning = sequence;
	if (capability)
		tputs(capability, 1, learn_byte);
}

void custody__learn_screen(void)
{
	tcgetattr(STDOUT_FILENO, &held.own_modes);
	learn(&held.enter, enter_ca_mode);
	learn(&held.enter, keypad_xmit);
	learn(&held.leave, exit_attribute_mode);
	learn(&held.leave, tiparm(cursor_address, LINES - 1, 0));
	learn(&held.leave, clr_eol);
	learn(&held.leave, cursor_normal);
	learn(&held.leave, keypad_local);
	learn(&held.leave, exit_ca_mode);
	held.on_screen = true;
}

void custody__end(void)
{
	held.on_screen = false;
	give_back();
	array_for_each(handler, handlers)
		sigaction(handler->number, &held.previous[handler->number], NULL);
	sigaltstack(&held.previous_stack, NULL);
}

int custody__watch_blocked_signals(void)
{
	sigset_t watched;

	sigemptyset(&watched);
	array_for_each(number, stop_signals)
		sigaddset(&watched, *number);
	return signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
}

bool custody__is_asked_to_stop(void)
{
	sigset_t pending;

	sigpending(&pending);
	array_for_each(number, stop_signals) {
		if (sigismember(&pending, *number))
			return true;
	}
	return held.interrupted;
}

bool custody__take_change(void)
{
	if (!held.changed)
		return false;
	held.changed = false;
	return true;
}

int custody__held_errors(void)
{
	return held.held_errors;
}

bool custody__is_on_screen(void)
{
	return held.on_screen;
}
