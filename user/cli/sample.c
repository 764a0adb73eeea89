/* memtrace TARGET and memtrace record: sample, then print the report or save it. */
#include <limits.h>
#include <sys/ioctl.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/cli.h"
#include "enrich/missing.h"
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

static bool run_capture(struct capture *capture, const struct options *options, struct error *error)
{
	struct progress_line line = { .options = &options->capture };
	bool succeeded;

	load__configure(&capture->collection.binaries, &options->load);
	capture->wants_source = options__shows_source(options);
	capture->typing = options->load.typing;
	if (options->store) {
		capture->draft = draft__open(options->store, error);
		if (!capture->draft)
			return false;
	}
	if (isatty(STDERR_FILENO)) {
		capture->on_progress = show_progress;
		capture->context = &line;
	}
	succeeded = capture__run(capture, &options->capture, error);
	capture->context = NULL;
	return succeeded;
}

int cli__sample(const struct options *options)
{
	CLEANUP(capture__free) struct capture capture = {};
	CLEANUP(output__close) struct output output = {};
	int status = STATUS_OK;
	struct error error;

	capture__init(&capture);
	if (!output__open(&output, &options->output, &error) ||
	    !run_capture(&capture, options, &error))
		status = cli__fail(&error);
	if (capture.complete)
		missing__advise(capture.collection.profile,
				view__flags(&options->view) & COLUMN_SOURCE, capture.typing);
	/* A store that could not be written should not cost the report too. */
	if (capture.complete)
		status = cli__show(options, &output, capture.collection.profile,
				   &capture.collection.binaries)
				 ?: status;
	return status ?: command__wait(&capture.command);
}

static void tell_what_was_saved(const struct profile *profile, const char *path)
{
	char sentence[PATH_MAX + 512];
	struct writer out = writer__over(sentence, sizeof(sentence));
	u64 lost = 0;

	vec_for_each(note, &profile->info.notes)
		cli__warn(*note);
	vec_for_each(event, &profile->events) {
		writer__add(&out, "%s %" PRIu64 " samples of '%s'", out.length ? "," : "Saved",
			    (u64)event__all_totals(*event).samples, (*event)->name);
		lost += event__lost(*event);
	}
	writer__add(&out, " to %s; %" PRIu64 " lost.", path, lost);
	cli__warn(sentence);
}

int cli__record(const struct options *options)
{
	CLEANUP(capture__free) struct capture capture = {};
	struct error error;

	capture__init(&capture);
	if (!run_capture(&capture, options, &error))
		return cli__fail(&error);
	tell_what_was_saved(capture.collection.profile, options->store);
	return command__wait(&capture.command);
}
