/* The profile of a command's inputs, and the files that a lone perf.data was named from. */
#pragma once

#include "pipeline/perf_file.h"

struct loaded {
	struct profile *profile;
	struct binaries *binaries; /* NULL unless they were kept */
	struct input input;
	struct perf_file file;
};

/* With `keeps_files`, what annotations read later need not be looked for and read again. */
bool loaded__open(struct loaded *loaded, const struct load_options *options, bool keeps_files,
		  struct error *error);
void loaded__close(struct loaded *loaded);
