/* The table of output formats, and where a report goes. */
#pragma once

#include "hist/view.h"
#include "ui/stdio/report.h"

struct format {
	const char *name;
	void (*write)(FILE *out, const struct profile *profile, const struct view *view,
		      const struct text_style *style);
};

enum color_mode {
	COLOR_AUTO,
	COLOR_ALWAYS,
	COLOR_NEVER,
};

struct output_options {
	const struct format *format; /* NULL for text */
	const char *separator;
	const char *path; /* NULL for stdout */
	enum color_mode color;
};

/* Entry `index` of the table, or NULL past its end. */
const struct format *formats__at(size_t index);

struct output {
	const struct output_options *options;
	FILE *file;
	bool owned; /* it is not a standard stream */
	bool created;
};

/* Opens the file now, so that a bad path costs no run. It keeps its contents until the report. */
bool output__open(struct output *output, const struct output_options *options, struct error *error);
/* A reader that has gone, as after `| head`, is no failure. */
bool output__write(struct output *output, const struct profile *profile, const struct view *view,
		   struct error *error);
/* Removes a file that was made for a report that never came. */
void output__close(struct output *output);
