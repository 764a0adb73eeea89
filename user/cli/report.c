/* memtrace report and script: what stores and perf.data files hold. */
#include "cli/cli.h"
#include "pipeline/loaded.h"
#include "pipeline/script.h"
#include "ui/html/html.h"

static bool needs_session(const struct options *options)
{
	return options->tui || (options->command & COMMANDS_THAT_DO_EITHER) ||
	       output__format(&options->output)->write_page;
}

int cli__show_page(struct session *session, struct output *output, const struct opening *opening)
{
	const struct options *options = session->options;
	const char *served = getenv(SERVED_VARIABLE);
	struct error error;

	if (!output__begin(output, &error))
		return cli__fail(&error);
	output__format(output->options)
		->write_page(output->file, &session->annotator, &options->view, opening,
			     served && *served);
	return output__end(output, &error) ? STATUS_OK : cli__fail(&error);
}

int cli__show(const struct options *options, struct output *output, struct profile *profile,
	      struct binaries *files)
{
	CLEANUP(session__close) struct session session = {};
	struct error error;

	if (needs_session(options))
		session__open(&session, options, profile, files);
	if (options->command == COMMAND_ANNOTATE)
		return cli__show_annotations(&session, output);
	if (options->command == COMMAND_SHARING)
		return cli__show_sharing(&session, output);
	if (output__format(&options->output)->write_page)
		return cli__show_page(&session, output,
				      &(struct opening){ .section = OPEN_SUMMARY });
	if (options->tui ? session__browse(&session, NULL, NULL, &error)
			 : output__write(output, profile, &options->view, &error))
		return STATUS_OK;
	return cli__fail(&error);
}

int cli__report(const struct options *options)
{
	CLEANUP(loaded__close) struct loaded loaded = {};
	CLEANUP(output__close) struct output output = {};
	struct error error;

	if (!output__open(&output, &options->output, &error))
		return cli__fail(&error);
	if (!loaded__open(&loaded, &options->load, needs_session(options), &error))
		return cli__fail(&error);
	return cli__show(options, &output, loaded.profile, loaded.binaries);
}

int cli__sample_or_report(const struct options *options)
{
	return options->capture.target ? cli__sample(options) : cli__report(options);
}

int cli__script(const struct options *options)
{
	CLEANUP(output__close) struct output output = {};
	struct error error;

	if (!output__open(&output, &options->output, &error) ||
	    !script__run(options, &output, &error))
		return cli__fail(&error);
	return STATUS_OK;
}
