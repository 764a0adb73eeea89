#include "ui/tui/terminal.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <termcap.h>

#include "base/file.h"
#include "ui/tui/browser.h"
#include "ui/tui/custody.h"
#include "ui/tui/draw.h"
#include "ui/tui/keyboard.h"

/* ncurses counts in shorts, and takes memory for each cell. */
#define MAX_SIDE 2048

struct open_terminal {
	struct terminal terminal;
	SCREEN *screen;
	FILE *input;
	int wake, blocked_signals;
	u64 errors_seen;
};

static struct open_terminal *opened(struct terminal *terminal)
{
	return (struct open_terminal *)terminal;
}

/* Standard input may be the recording. */
static FILE *open_input(void)
{
	return isatty(STDIN_FILENO) ? fdopen(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "r")
				    : fopen("/dev/tty", "re");
}

bool browser__is_possible(struct error *why)
{
	const char *name = getenv("TERM");
	AUTO_FCLOSE FILE *input = NULL;

	if (!isatty(STDOUT_FILENO))
		return fail(why, "standard output is not a terminal");
	input = open_input();
	if (!input)
		return fail(why, "there is no terminal to read keys from");
	if (!name || !*name)
		return fail(why, "TERM is not set");
	if (tgetent(NULL, name) != 1)
		return fail(why, "the terminal type '%.60s' is unknown here (try TERM=xterm)",
			    name);
	if (!tgetstr("cm", NULL))
		return fail(why, "a terminal of type '%.60s' cannot move its cursor", name);
	return true;
}

/* By its name too, since a container seldom has the locale that ssh or docker passes in. */
static bool locale_is_utf8(void)
{
	static const char *const variables[] = { "LC_ALL", "LC_CTYPE", "LANG" };
	locale_t locale = newlocale(LC_CTYPE_MASK, "", (locale_t)0);

	if (locale) {
		bool is_utf8 = strcmp(nl_langinfo_l(CODESET, locale), "UTF-8") == 0;

		freelocale(locale);
		return is_utf8;
	}
	array_for_each(variable, variables) {
		const char *name = getenv(*variable);

		if (name && *name)
			return strcasestr(name, "UTF-8") || strcasestr(name, "UTF8");
	}
	return false;
}

static void take_size(struct terminal *terminal)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
		resize_term(MIN(size.ws_row, MAX_SIDE), MIN(size.ws_col, MAX_SIDE));
	terminal->rows = MAX(LINES, 1);
	terminal->columns = MAX(COLS, 1);
}

static bool watch(const struct terminal *terminal, int fd)
{
	return epoll_ctl(terminal->fd, EPOLL_CTL_ADD, fd,
			 &(struct epoll_event){ .events = EPOLLIN }) == 0;
}

static bool open_descriptors(struct open_terminal *self)
{
	self->input = open_input();
	self->terminal.fd = epoll_create1(EPOLL_CLOEXEC);
	self->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	self->blocked_signals = custody__watch_blocked_signals();
	return self->input && self->terminal.fd >= 0 && self->wake >= 0 &&
	       self->blocked_signals >= 0 && watch(&self->terminal, fileno(self->input)) &&
	       watch(&self->terminal, self->wake) && watch(&self->terminal, self->blocked_signals);
}

static bool start_screen(struct open_terminal *self, bool color)
{
	/* Only the encoding changes: numbers, and the case of ASCII letters, stay as in "C". */
	self->terminal.unicode = locale_is_utf8() && setlocale(LC_CTYPE, "C.UTF-8");
	/* An exported LINES or COLUMNS is out of date after the first resize. */
	use_env(false);
	use_tioctl(true);
	fflush(stdout);
	custody__begin(self->wake);
	self->screen = newterm(NULL, stdout, self->input);
	if (!self->screen) {
		custody__end();
		return false;
	}
	keyboard__set_up();
	custody__learn_screen();
	typeahead(-1);
	self->terminal.color = color && draw__set_up_colors();
	take_size(&self->terminal);
	return true;
}

struct terminal *terminal__open(bool color, struct error *error)
{
	struct open_terminal *self = NEW(struct open_terminal);
	struct terminal *terminal = &self->terminal;

	if (!open_descriptors(self))
		error__set(error, false, "cannot watch the terminal: %s", strerror(errno));
	else if (!start_screen(self, color))
		error__set(error, false, "cannot set up the terminal; check TERM, or use --stdio");
	else
		return terminal;
	terminal__close(&terminal);
	return NULL;
}

void terminal__close(struct terminal **pointer)
{
	struct open_terminal *self = opened(*pointer);

	if (!self)
		return;
	if (self->screen) {
		if (custody__is_on_screen())
			endwin();
		custody__end();
		delscreen(self->screen);
	}
	setlocale(LC_CTYPE, "C");
	cleanup_file(&self->input);
	cleanup_fd(&self->terminal.fd);
	cleanup_fd(&self->wake);
	cleanup_fd(&self->blocked_signals);
	free(self);
	*pointer = NULL;
}

static bool has_hung_up(const struct open_terminal *self)
{
	struct pollfd input = { .fd = fileno(self->input) };

	return poll(&input, 1, 0) > 0;
}

u32 terminal__key(struct terminal *terminal)
{
	struct open_terminal *self = opened(terminal);
	eventfd_t wakes;
	u32 key;

	eventfd_read(self->wake, &wakes);
	if (custody__is_asked_to_stop() || has_hung_up(self))
		return PRESS_STOP;
	if (custody__take_change()) {
		take_size(terminal);
		draw__forget();
		return PRESS_REDRAW;
	}
	errno = 0;
	key = keyboard__read();
	/* That is what a process reads in the background once its shell has gone. */
	return !key && errno == EIO ? PRESS_STOP : key;
}

void terminal__wait(const struct terminal *terminal)
{
	poll(&(struct pollfd){ .fd = terminal->fd, .events = POLLIN }, 1, -1);
}

char *terminal__warning(struct terminal *terminal)
{
	struct open_terminal *self = opened(terminal);
	int fd = custody__held_errors();
	struct stat status;
	char tail[512], *start;
	size_t size;

	if (fd < 0 || fstat(fd, &status) != 0 || (u64)status.st_size <= self->errors_seen)
		return NULL;
	size = MIN(status.st_size - self->errors_seen, sizeof(tail) - 1);
	size = file__read_at(fd, status.st_size - size, tail, size);
	self->errors_seen = status.st_size;
	while (size && tail[size - 1] == '\n')
		size--;
	tail[size] = '\0';
	start = strrchr(tail, '\n');
	return size ? alloc__string(start ? start + 1 : tail) : NULL;
}
