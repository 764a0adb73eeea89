/* memtrace report and script: what stores and perf.data files hold. */
#include "cli/cli.h"
#include "pipeline/script.h"

int cli__report(const struct options *options)
{
	CLEANUP(profile__free) struct profile *profile = NULL;
	CLEANUP(output__close) struct output output = {};
	struct error error;

	if (!output__open(&output, &options->output, &error))
		return cli__fail(&error);
	profile = load__all(&options->load, &error);
	if (!profile || !output__write(&output, profile, &options->view, &error))
		return cli__fail(&error);
	return STATUS_OK;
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
