/* memtrace top: the report of the last few seconds, refreshed each second. */
#include <limits.h>
#include <stdarg.h>

#include "base/text.h"
#include "cli/cli.h"
#include "pipeline/live_command.h"
#include "pipeline/live_print.h"
#include "pipeline/session.h"
#include "store/store.h"

/* For a command that is told to end: how long until we say that we wait, and until it is killed. */
#define SILENT_PATIENCE (500 * NS_PER_MS)
#define PATIENCE_SECONDS 5

struct top {
	const struct options *options;
	struct command command;
	struct kept_output kept;
	struct output output;
	bool abandons_command; /* top was left, so the command is not to run on */
};

static void top__free(struct top *top)
{
	output__close(&top->output);
	kept_output__free(&top->kept);
}

PRINTF_LIKE(1) static void tell(const char *format, ...)
{
	char sentence[PATH_MAX + 128];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(sentence, sizeof(sentence), format, arguments);
	va_end(arguments);
	cli__warn(sentence);
}

static bool prepare(struct top *top, struct error *error)
{
	const struct options *options = top->options;
	CLEANUP(draft__close) struct draft *draft = NULL;

	if (output__format(&options->output)->write_page)
		return fail_usage(error,
				  "top has no html form: leave out 'top' for a page of the "
				  "whole run, or save the last view with -o and report that");
	if (options->store && !(draft = draft__open(options->store, error)))
		return false;
	if (!options->tui && !output__open(&top->output, &options->output, error))
		return false;
	if (options->capture.target != TARGET_COMMAND)
		return true;
	return options->tui ? live_command__prepare(&top->command, options->capture.command,
						    &top->kept, error)
			    : command__prepare(&top->command, options->capture.command, error);
}

static bool browse(struct live *live, struct error *error)
{
	CLEANUP(session__close) struct session session = {};
	struct feed feed = live__feed(live);

	while (!live__wait(live, -1))
		continue;
	live__refresh(live);
	session__open(&session, live->options, live->collection.profile,
		      &live->collection.binaries);
	return session__browse(&session, NULL, &feed, error);
}

static int show_and_save(struct top *top, const struct stop_signals *signals)
{
	const struct options *options = top->options;
	CLEANUP(live__free) struct live live = {};
	int status = STATUS_OK;
	struct error error;

	top->abandons_command = true;
	if (!live__start(&live, options, &top->command, &error))
		return cli__fail(&error);
	if (options->tui
		    ? !browse(&live, &error)
		    : !live__print(&live, &top->output, signals, &top->abandons_command, &error))
		status = cli__fail(&error);
	live__stop(&live);
	if (!options->store || !live.collection.profile->events.len)
		return status;
	if (!live__save(&live, options->store, &error))
		return cli__fail(&error);
	tell("Saved the last view to %s.", options->store);
	return status;
}

static void end_command(const struct command *command, const struct stop_signals *signals)
{
	int signal = stop_signals__arrived(signals, NULL) ?: SIGTERM;

	/* One that is still held back ends by itself. */
	if (command->channel >= 0 || live_command__has_ended(command))
		return;
	tell("'%s' (%d) was still running, and was sent SIG%s.", command->name, command->pid,
	     sigabbrev_np(signal));
	live_command__signal(command, signal);
	if (live_command__await(command, SILENT_PATIENCE, -1))
		return;
	tell("It has %d s to end; Ctrl-C kills it now.", PATIENCE_SECONDS);
	if (live_command__await(command, PATIENCE_SECONDS * NS_PER_SECOND, signals->fd))
		return;
	live_command__signal(command, SIGKILL);
	tell("It was killed.");
}

static void print_kept_output(struct top *top)
{
	struct kept_output *kept = &top->kept;
	char *rest, *line;

	kept_output__close(kept);
	if (!kept->bytes.len)
		return;
	tell("%s output of '%s':", kept->is_cut ? "The end of the" : "The", top->command.name);
	kept->bytes.len -= kept->bytes.items[kept->bytes.len - 1] == '\n';
	vec_for_each(byte, &kept->bytes)
		*byte = *byte && *byte != '\t' ? *byte : ' ';
	vec_push(&kept->bytes, 0);
	for (rest = (char *)kept->bytes.items; (line = strsep(&rest, "\n"));) {
		AUTO_FREE char *printable = text__printable(line);

		fprintf(stderr, "%s\n", printable);
	}
}

static int run(struct top *top)
{
	CLEANUP(stop_signals__release)
	struct stop_signals signals = { .for_command = top->command.pid != 0 };
	struct error error;
	int status;

	if (!stop_signals__catch(&signals, &error))
		return cli__fail(&error);
	status = show_and_save(top, &signals);
	if (top->abandons_command && top->command.pid)
		end_command(&top->command, &signals);
	return status;
}

int cli__top(const struct options *options)
{
	CLEANUP(top__free) struct top top = { .options = options };
	struct error error;
	int status = prepare(&top, &error) ? run(&top) : cli__fail(&error);
	int command_status = command__wait(&top.command);

	print_kept_output(&top);
	return status ?: command_status;
}
