/* memtrace diff OLD NEW, and diff FILE --old A..B --new C..D. */
#include "cli/cli.h"

#include "hist/diff_gate.h"
#include "ui/stdio/diff.h"

#define LISTED_REGRESSIONS 10

static bool write_diff(struct output *output, const struct diff *diff, struct error *error)
{
	const struct format *format = output__format(output->options);

	if (!output__begin(output, error))
		return false;
	if (format->write_diff)
		format->write_diff(output->file, diff);
	else
		diff__write_text(output->file, diff, &output->style);
	if (!output__end(output, error))
		return false;
	/* Text has them too, and a terminal would show both. */
	if (format->write_diff || !isatty(fileno(output->file))) {
		vec_for_each(warning, &diff->warnings)
			cli__warn(*warning);
	}
	if (format->rows_only) {
		vec_for_each(note, &diff->notes)
			cli__warn(*note);
	}
	return true;
}

static int run_gate(const struct diff *diff)
{
	CLEANUP(vec_string__free) vec_string regressions = {};
	struct error error;

	gate__find_regressions(diff, &regressions);
	for (size_t i = 0; i < MIN(regressions.len, LISTED_REGRESSIONS); i++)
		fprintf(stderr, "memtrace: %s\n", regressions.items[i]);
	if (regressions.len > LISTED_REGRESSIONS)
		fprintf(stderr, "memtrace: and %zu more\n", regressions.len - LISTED_REGRESSIONS);
	if (regressions.len)
		return STATUS_REGRESSION;
	return gate__check_evidence(diff, &error) ? STATUS_OK : cli__fail(&error);
}

int cli__diff(const struct options *options)
{
	CLEANUP(profile__free) struct profile *old = NULL, *new = NULL;
	CLEANUP(output__close) struct output output = {};
	CLEANUP(diff__free) struct diff *diff = NULL;
	const struct format *format = output__format(&options->output);
	struct error error;

	if (!format->write_diff && !format__is_text(format)) {
		error__set(&error, true, "a diff has no %s form: --format takes text, json or csv",
			   format->name);
		return cli__fail(&error);
	}
	if (!output__open(&output, &options->output, &error))
		return cli__fail(&error);
	if (load__pair(&options->load, &old, &new, &error))
		diff = diff__new(old, new, &options->view, &options->diff,
				 format->write_diff ? 0 : DEFAULT_DIFF_ROWS, &error);
	if (!diff || !write_diff(&output, diff, &error))
		return cli__fail(&error);
	return options->diff.has_threshold ? run_gate(diff) : STATUS_OK;
}
