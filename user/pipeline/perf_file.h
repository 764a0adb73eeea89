/* An open perf.data, with all that it takes to name its addresses. */
#pragma once

#include "enrich/enrich.h"
#include "pipeline/load.h"
#include "resolve/import.h"

/* Its members point at each other, so it must stay where it is. */
struct perf_file {
	const char *name;
	const struct load_options *options;
	struct recording *recording;
	struct profile *profile;
	struct search search;
	struct binaries binaries;
	struct import import;
	struct enricher enricher;
	bool stays_open; /* so code can be read when it is wanted */
};

bool perf_file__open(struct perf_file *file, int fd, const char *name,
		     const struct load_options *options, struct error *error);
void perf_file__close(struct perf_file *file);

/* The fields that any of its events so far has. */
u64 perf_file__sample_type(const struct perf_file *file);
/* Fails if no event so far has recorded something that the report needs, or --kallsyms is no use.
 */
bool perf_file__check_needs(struct perf_file *file, struct error *error);
/* Reads all samples of an open one, and finishes. */
bool perf_file__read(struct perf_file *file, struct error *error);
/* After the last sample: names and describes the profile, and gives the warnings. */
bool perf_file__finish(struct perf_file *file, struct error *error);
