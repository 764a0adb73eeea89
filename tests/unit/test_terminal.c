/* Ends of the browser that no key can bring about, in a child on a pseudo-terminal. */
#include <pty.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "unit.h"

#include "base/worker.h"
#include "ui/tui/draw.h"

/* What TERM=screen has for leaving the alternate screen. */
#define LEAVE "\033[?1049l"

struct ending {
	int status;
	char output[1 << 16];
	const char *after; /* what came after the screen was left */
};

/* NOLINTNEXTLINE: the sanitizer's own name */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "allocator_may_return_null=1:handle_segv=0";
}

static void in_child(void (*act)(struct terminal *terminal))
{
	struct terminal *terminal;
	struct error error;

	/* cmocka has a handler for it. */
	signal(SIGSEGV, SIG_DFL);
	/* A shell ignores it in what it starts with &. */
	signal(SIGINT, SIG_DFL);
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	setenv("TERM", "screen", 1);
	alarm(60);
	terminal = terminal__open(true, &error);
	draw__begin();
	draw__title(terminal, "title", NULL);
	draw__end();
	act(terminal);
	terminal__close(&terminal);
	_exit(0);
}

/* Also checks that the terminal was restored, and only once. */
static void run(void (*act)(struct terminal *terminal), struct ending *ending)
{
	struct termios modes;
	size_t size = 0;
	int master;
	pid_t child;

	fflush(NULL);
	child = forkpty(&master, NULL, NULL, &(struct winsize){ .ws_row = 10, .ws_col = 40 });
	assert_true(child >= 0);
	if (!child)
		in_child(act);
	for (ssize_t got;
	     (got = read(master, ending->output + size, sizeof(ending->output) - 1 - size)) > 0;)
		size += got;
	ending->output[size] = '\0';
	assert_int_equal(waitpid(child, &ending->status, 0), child);
	assert_int_equal(tcgetattr(master, &modes), 0);
	close(master);
	assert_int_equal(modes.c_lflag & (ICANON | ECHO), ICANON | ECHO);
	ending->after = strstr(ending->output, LEAVE) ?: "";
	assert_true(*ending->after);
	assert_null(strstr(ending->after + 1, LEAVE));
}

static void run_out_of_memory(struct terminal *terminal UNUSED)
{
	free(alloc__zeroed(SIZE_MAX / 4, 1));
}

TEST(running_out_of_memory_is_told_on_the_restored_terminal)
{
	struct ending ending;

	run(run_out_of_memory, &ending);
	assert_int_equal(ending.status, W_EXITCODE(1, 0));
	assert_non_null(strstr(ending.after, "memtrace: out of memory\r\n"));
}

static void call_exit(struct terminal *terminal UNUSED)
{
	exit(7);
}

TEST(a_library_that_exits_leaves_the_terminal_restored)
{
	struct ending ending;

	run(call_exit, &ending);
	assert_int_equal(ending.status, W_EXITCODE(7, 0));
}

static void overflow_stack(struct terminal *terminal)
{
	for (;;) {
		volatile char *page = alloca(PAGE_BYTES + terminal->rows);

		*page = 0;
	}
}

TEST(an_overflowed_stack_still_restores_the_terminal)
{
	struct ending ending;

	run(overflow_stack, &ending);
	assert_int_equal(WTERMSIG(ending.status), SIGSEGV);
}

static void warn(struct terminal *terminal)
{
	AUTO_FREE char *last = NULL;

	fputs("first\nsecond\n", stderr);
	last = terminal__warning(terminal);
	if (!last || strcmp(last, "second") != 0 || terminal__warning(terminal))
		fputs("wrong warning\n", stderr);
}

TEST(stderr_is_held_until_the_screen_is_left)
{
	struct ending ending;

	run(warn, &ending);
	assert_true(strstr(ending.output, "first") > ending.after);
	assert_string_equal(strstr(ending.after, "first"), "first\r\nsecond\r\n");
}

static void die(int fd UNUSED, void *number)
{
	raise(*(int *)number);
	quick_exit(1);
}

static void lose_workers(struct terminal *terminal)
{
	static int numbers[] = { 0, SIGSEGV, SIGTERM, SIGINT, SIGTSTP };

	array_for_each(number, numbers) {
		struct worker worker;
		AUTO_VEC vec_u8 message = {};

		worker__start(&worker, die, number);
		message__receive(worker.fd, &message, -1);
		fprintf(stderr, "%d ", worker__stop(&worker));
	}
	fprintf(stderr, "key %u", terminal__key(terminal));
}

TEST(workers_die_without_touching_the_terminal)
{
	struct ending ending;

	run(lose_workers, &ending);
	assert_non_null(strstr(ending.after, "0 11 15 2 0 key 0"));
}

static void get_blocked_signal(struct terminal *terminal)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGTERM);
	sigprocmask(SIG_BLOCK, &set, NULL);
	kill(getpid(), SIGTERM);
	terminal__wait(terminal);
	if (terminal__key(terminal) == PRESS_STOP)
		fprintf(stderr, "pending %d", sigtimedwait(&set, NULL, &(struct timespec){}));
}

TEST(a_blocked_signal_stops_the_browser_and_stays_pending)
{
	struct ending ending;

	run(get_blocked_signal, &ending);
	assert_int_equal(ending.status, 0);
	assert_non_null(strstr(ending.after, "pending 15"));
}

static void interrupt_twice(struct terminal *terminal)
{
	raise(SIGINT);
	if (terminal__key(terminal) == PRESS_STOP)
		fputs("asked to stop", stderr);
	raise(SIGINT);
}

TEST(a_second_interrupt_ends_a_busy_browser)
{
	struct ending ending;

	run(interrupt_twice, &ending);
	assert_int_equal(WTERMSIG(ending.status), SIGINT);
	assert_non_null(strstr(ending.after, "asked to stop"));
}
