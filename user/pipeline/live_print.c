#include "pipeline/live_print.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>

/* How long a reader may stall once a signal has come. */
#define LAST_PATIENCE_MS 1000

struct printer {
	struct live *live;
	struct output *output;
	const struct stop_signals *signals;
	bool interrupted;
	bool unread;
	bool has_printed;
};

static void take_signal(struct printer *printer)
{
	printer->interrupted |= stop_signals__arrived(printer->signals, printer->live->command);
}

static bool await_room(struct printer *printer, int fd)
{
	struct pollfd waits[] = { { .fd = fd, .events = POLLOUT },
				  { .fd = printer->signals->fd, .events = POLLIN } };

	while (!waits[0].revents) {
		if (!poll(waits, ARRAY_SIZE(waits), printer->interrupted ? LAST_PATIENCE_MS : -1))
			return false;
		if (waits[1].revents)
			take_signal(printer);
	}
	return true;
}

/* The signals are blocked, so a write must not be: a pager may not read for hours. */
static bool send_report(struct printer *printer, const char *bytes, size_t size,
			struct error *error)
{
	int fd = fileno(printer->output->file);

	while (size && !printer->unread) {
		ssize_t sent = 0;

		if (await_room(printer, fd))
			sent = write(fd, bytes, MIN(size, PIPE_BUF));
		printer->unread = !sent || (sent < 0 && errno == EPIPE);
		if (sent < 0 && errno != EPIPE && errno != EAGAIN && errno != EINTR)
			return output__fail(printer->output, error);
		bytes += MAX(sent, 0);
		size -= MAX(sent, 0);
	}
	return true;
}

static bool print(struct printer *printer, struct error *error)
{
	const struct live *live = printer->live;
	const struct format *format = output__format(printer->output->options);
	AUTO_FREE char *bytes = NULL;
	size_t size = 0;
	FILE *text = open_memstream(&bytes, &size);

	if (!text)
		return fail(error, "cannot make the report: %s", strerror(errno));
	if (printer->has_printed && format__is_text(format))
		fputc('\n', text);
	format->write(text, live->collection.profile, &live->options->view,
		      &printer->output->style);
	fclose(text);
	printer->has_printed = true;
	return send_report(printer, bytes, size, error);
}

static bool has_lost_reader(const struct output *output)
{
	struct pollfd wait = { .fd = fileno(output->file) };

	return poll(&wait, 1, 0) > 0;
}

bool live__print(struct live *live, struct output *output, const struct stop_signals *signals,
		 bool *unread, struct error *error)
{
	const struct format *format = output__format(output->options);
	bool repeats = !format->binary && !format->rows_only;
	struct printer printer = { .live = live, .output = output, .signals = signals };

	if (repeats && !output__begin(output, error))
		return false;
	while (!live->ending[0] && !printer.unread) {
		live__wait(live, signals->fd);
		take_signal(&printer);
		printer.unread = has_lost_reader(output);
		if (printer.interrupted || printer.unread)
			live__stop(live);
		if (!live->is_due)
			continue;
		live__refresh(live);
		if (repeats && !print(&printer, error))
			return false;
	}
	*unread = printer.unread;
	if (repeats)
		return true;
	if (!output__write(output, live->collection.profile, &live->options->view, error))
		return false;
	/* What is left is a reader that has gone, and by the exit errno no longer says so. */
	clearerr(output->file);
	return true;
}
