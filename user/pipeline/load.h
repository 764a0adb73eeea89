/* From files to a profile with names. */
#pragma once

#include "enrich/enrich.h"
#include "hist/view.h"
#include "store/store.h"

/* Well under the usual limit of 1,024 descriptors. */
#define OPEN_BINARIES 128
#define DEFAULT_STORE "memtrace.db"
#define NOTHING_IN_RANGE_NOTE "%s has nothing in that range, and is left out."

struct load_options {
	VEC(const char *) paths; /* stores or perf.data files; "-" is standard input */
	struct wall_range range;
	/* For diff: --old and --new, each of which counts only within `range`. */
	struct wall_range sides[2];
	bool has_side[2];
	u64 now;     /* from which all those count back; 0 until one needs it */
	bool merges; /* it adds several inputs up */
	const char *symfs;
	const char *kallsyms;
	vec_text debug_dirs;
	struct debuginfod
		*debuginfod; /* optional; all inputs share what it learns of its servers */

	/* Each is a set of enum column_flag. */
	u32 named;	    /* what the user asked for, which a file must have recorded */
	u32 needs;	    /* what the report will read of any event */
	u32 memory_needs;   /* and also of one that samples loads and stores */
	enum typing typing; /* for a live run too */
	/*
	 * Optional: the one function that is wanted. If user space has it in a row that passes the
	 * filters, the kernel needs no names.
	 */
	const char *wanted;
	const struct view *filters;
	/* Optional: gets each sentence on what could not be read. The profile has it as a note. */
	void (*warn)(const char *sentence);
};

struct input {
	const char *name; /* for messages */
	const char *path;
	int fd;
	bool is_store; /* else it is to be read as a perf.data */
};

/* Tells an empty set of binaries where to look for debug files. */
void load__configure(struct binaries *binaries, const struct load_options *options);
/* Whether a path names a file that is a store or a perf.data. */
bool load__is_recording(const char *path);
bool input__open(struct input *input, const char *path, struct error *error);
void input__close(struct input *input);
/* Fails for a perf.data, unless the range is all of time. */
bool input__check_range(const struct input *input, struct wall_range range, struct error *error);

/* The profile in an input, or NULL. */
struct profile *load__input(const struct input *input, const struct load_options *options,
			    struct error *error);
/* The two sides of a diff: two files, or two ranges of one. The caller frees both in any case. */
bool load__pair(const struct load_options *options, struct profile **old, struct profile **new,
		struct error *error);
/* Whether a load failed only because the input has nothing in the range. */
bool load__found_nothing(const struct error *error);
