/* From files to a profile with names. */
#pragma once

#include "hist/view.h"

struct load_options {
	VEC(const char *) paths; /* stores or perf.data files; "-" is standard input */
	const char *symfs;
	const char *kallsyms;

	u32 needs;	   /* enum column_flag: what the report will read */
	bool default_keys; /* it will also read each event's default keys */
	/* Optional: gets each sentence on what could not be read. The profile has it as a note. */
	void (*warn)(const char *sentence);
};

/* The profile in one file, or NULL. It fails if the file lacks something that is needed. */
struct profile *load__file(const char *path, const struct load_options *options,
			   struct error *error);
/* All of `paths`, merged. */
struct profile *load__all(const struct load_options *options, struct error *error);
