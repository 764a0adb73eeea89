/* The kernel of a recording: its code, its modules, and which symbols are its own. */
#pragma once

#include <limits.h>

#include "perfdata/record.h"
#include "resolve/resolver.h"
#include "symbols/kallsyms.h"
#include "symbols/search.h"

/* A module, or one function that the kernel generated. */
struct kernel_part {
	struct range range;
	const char *name;
	bool generated;
	u32 version; /* parts can follow each other at one address */
};

struct recorded_kernel {
	struct profile *profile;
	VEC(struct kernel_part) parts; /* in address order */
	struct range text;	       /* empty if the recording does not say */
	struct kernel_layout layout;
	const char *build_id;
	u32 changes;
	char cached_kallsyms[PATH_MAX];
};

void kernel__apply(struct recorded_kernel *kernel, const struct record *record);
void kernel__free(struct recorded_kernel *kernel);

/* The location of a kernel address. `version` is 0 or RETURN_ADDRESS. */
u32 kernel__locate(struct recorded_kernel *kernel, u64 address, u32 version);
/*
 * Sets where to load the symbols of that very kernel: from `path` unless it is NULL, else from the
 * running kernel or perf's cache. With none of these, `kallsyms` stays empty.
 */
void kernel__find_symbols(struct recorded_kernel *kernel, const struct search *search,
			  const char *path, struct kallsyms *kallsyms);
