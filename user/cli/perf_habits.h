/* What perf's users type that means something else here, or nothing. See docs/from-perf.md. */
#pragma once

#include "pipeline/options.h"

/* `argv` is the whole command line. It fails, with memtrace's spelling, for `mem` or `c2c report`.
 */
bool perf_habits__check_command(int argc, char **argv, struct error *error);
/* The same for a short option. `value` is NULL if none was taken. */
bool perf_habits__check_option(enum command_id command, int letter, const char *value,
			       struct error *error);
