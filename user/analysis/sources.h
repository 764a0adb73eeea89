/* The text of source files. Their paths come from debug information, which anybody can write. */
#pragma once

#include "base/table.h"
#include "symbols/binary.h"

#define MAX_SOURCE_BYTES (32 << 20)

/* Where an object's source may be looked for. */
struct source_search {
	const vec_text *trees;	     /* --source-path */
	const struct binary *binary; /* of a live run: look under its process's root; or NULL */
	bool here;		     /* look on this machine */
};

struct source_file {
	struct source_key {
		const char *path; /* a string of the profile */
		u64 object;
	} key;
	char *found_at; /* NULL if it was not found */
	u64 modified;	/* in nanoseconds since 1970 */
	char *text;	/* with a NUL for each line's end */
	vec_u32 starts;
	bool is_too_large; /* one that would have done */
};

/* The files that have been asked for. All zeros is none. */
struct sources {
	struct table files;
	size_t bytes;
};

void sources__free(struct sources *sources);
/* Good until the next call. */
const struct source_file *sources__file(struct sources *sources, struct source_key key,
					const struct source_search *search);
/* NULL if the file has no such line. The first is 1. */
const char *source_file__line(const struct source_file *file, u32 number);
