/* From files to a profile with names. */
#pragma once

#include "hist/view.h"

#define DEFAULT_STORE "memtrace.db"

struct load_options {
	VEC(const char *) paths; /* stores or perf.data files; "-" is standard input */
	const char *symfs;
	const char *kallsyms;

	u32 needs;	   /* enum column_flag: what the report will read */
	u32 named;	   /* those of them that the user asked for, which a file must have */
	bool default_keys; /* it will also read each event's default keys */
	/* Optional: gets each sentence on what could not be read. The profile has it as a note. */
	void (*warn)(const char *sentence);
};

struct input {
	const char *name; /* for messages */
	const char *path;
	int fd;
	bool is_store; /* else it is to be read as a perf.data */
};

bool input__open(struct input *input, const char *path, struct error *error);
void input__close(struct input *input);

/* The profile in an input, or NULL. */
struct profile *load__input(const struct input *input, const struct load_options *options,
			    struct error *error);
struct profile *load__file(const char *path, const struct load_options *options,
			   struct error *error);
/* All of `paths`, merged. */
struct profile *load__all(const struct load_options *options, struct error *error);
