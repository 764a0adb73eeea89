/* memtrace daemon. */
#include "daemon/daemon.h"

#include "cli/cli.h"

int cli__daemon(const struct options *options)
{
	struct command command = {};
	struct error error;
	int status = daemon__run(options, &(struct log){ cli__warn }, &command, &error)
			     ? STATUS_OK
			     : cli__fail(&error);
	int command_status = command__wait(&command);

	return status ?: command_status;
}
