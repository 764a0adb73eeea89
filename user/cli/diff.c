/* memtrace diff OLD NEW. */
#include "cli/cli.h"

int cli__diff(const struct options *options)
{
	CLEANUP(profile__free) struct profile *old = NULL, *new = NULL;
	struct error error;

	old = load__file(options->load.paths.items[0], &options->load, &error);
	new = old ? load__file(options->load.paths.items[1], &options->load, &error) : NULL;
	if (new)
		error__set(&error, false, "this build cannot compare profiles");
	return cli__fail(&error);
}
