/* memtrace report and script: what stores and perf.data files hold. */
#include "cli/cli.h"
#include "pipeline/script.h"

int cli__show(const struct options *options, struct output *output, struct profile *profile,
	      struct binaries *live)
{
	CLEANUP(session__close) struct session session = {};
	struct error error;

	if (options->tui || options->command == COMMAND_ANNOTATE)
		session__open(&session, options, profile, live);
	if (options->command == COMMAND_ANNOTATE)
		return cli__show_annotations(&session, output);
	if (options->tui ? session__browse(&session, NULL, NULL, &error)
			 : output__write(output, profile, &options->view, &error))
		return STATUS_OK;
	return cli__fail(&error);
}

int cli__report(const struct options *options)
{
	CLEANUP(profile__free) struct profile *profile = NULL;
	CLEANUP(output__close) struct output output = {};
	struct error error;

	if (!output__open(&output, &options->output, &error))
		return cli__fail(&error);
	profile = load__all(&options->load, &error);
	return profile ? cli__show(options, &output, profile, NULL) : cli__fail(&error);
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
