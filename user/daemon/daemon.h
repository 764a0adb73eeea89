/* memtrace daemon: windows from a sampler's thread, named and stored on this one. */
#pragma once

#include "collect/command.h"
#include "daemon/log.h"
#include "pipeline/options.h"

/*
 * Runs until SIGTERM or SIGINT comes, the duration is up, or the target ends. False if it cannot
 * start, or cannot store its last windows. The caller waits for `command`, which starts as zeros.
 */
bool daemon__run(const struct options *command_line, const struct log *log, struct command *command,
		 struct error *error);
