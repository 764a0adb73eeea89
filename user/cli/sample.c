/* memtrace TARGET: sample, then print the report. */
#include <sys/ioctl.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/cli.h"
#include "pipeline/capture.h"

#define PROGRESS_INTERVAL (100 * NS_PER_MS)

struct progress_line {
	const struct capture_options *options;
	u64 next_update;
};

static size_t terminal_width(void)
{
	struct winsize size;

	return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

static void show_progress(void *context, const struct progress *progress)
{
	struct progress_line *line = context;
	bool shares_terminal = line->options->target == TARGET_COMMAND;
	AUTO_FREE char *printable = NULL, *fitted = NULL;
	char text[320];
	struct writer out = writer__over(text, sizeof(text));

	if (!progress && !shares_terminal)
		fputs("\r\033[K", stderr);
	if (!progress || progress->elapsed < line->next_update)
		return;
	writer__add(&out, "Sampling %s", progress->target);
	if (!shares_terminal) {
		writer__add(&out, ": %.1f", (double)progress->elapsed / NS_PER_SECOND);
		if (line->options->duration)
			writer__add(&out, " of %g",
				    (double)line->options->duration / NS_PER_SECOND);
		writer__add(&out, " s, %" PRIu64 " samples", progress->samples);
	}
	writer__add(&out, "; Ctrl-C to stop");
	printable = text__printable(text);
	fitted = text__shorten(printable, terminal_width() - 1);
	/* A line that rewrites itself would garble a command's own output. */
	fprintf(stderr, shares_terminal ? "%s\n" : "\r%s\033[K", fitted);
	line->next_update = shares_terminal ? UINT64_MAX : progress->elapsed + PROGRESS_INTERVAL;
}

static int sample_and_report(const struct options *options)
{
	struct progress_line line = { .options = &options->capture };
	CLEANUP(capture__free) struct capture capture = {};
	CLEANUP(output__close) struct output output = {};
	struct error error;

	capture__init(&capture);
	if (isatty(STDERR_FILENO)) {
		capture.on_progress = show_progress;
		capture.context = &line;
	}
	if (!output__open(&output, &options->output, &error) ||
	    !capture__run(&capture, &options->capture, &error) ||
	    !output__write(&output, capture.collection.profile, &options->view, &error))
		return cli__fail(&error);
	return command__wait(&capture.command);
}

int cli__sample(int argc, char **argv)
{
	CLEANUP(options__free) struct options options = {};
	struct error error;

	if (!cli__parse(argc, argv, &options, &error))
		return cli__fail(&error);
	if (options.help)
		cli__print_help();
	else if (options.version)
		puts("memtrace " MEMTRACE_VERSION);
	else if (!options__finish(&options, &error))
		return cli__fail(&error);
	else
		return sample_and_report(&options);
	return STATUS_OK;
}
