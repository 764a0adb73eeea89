/* The table of output formats, and where a report goes. */
#pragma once

#include "analysis/selection.h"
#include "ui/stdio/report.h"

struct diff;
struct opening;
struct sharing_report;
struct type_report;

struct format {
	const char *name;
	void (*write)(FILE *out, const struct profile *profile, const struct view *view,
		      const struct text_style *style);
	/* In place of `write`, for a format that has code, layouts and sharing beside the rows. */
	void (*write_page)(FILE *out, struct annotator *annotator, const struct view *view,
			   const struct opening *opening, bool is_served);
	/* NULL for text, and for a format that has no place for them. */
	void (*write_annotations)(FILE *out, const struct selection *selection);
	void (*write_sharing)(FILE *out, const struct sharing_report *report);
	void (*write_data_types)(FILE *out, const struct type_report *report);
	void (*write_diff)(FILE *out, const struct diff *diff);
	u32 flags; /* enum column_flag: what it reads in place of the default keys */
	bool binary;
	bool rows_only; /* it has no place for losses and notes, which go to stderr */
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
	/* Optional: gets each sentence that the format has no place for. */
	void (*warn)(const char *sentence);
};

/* Entry `index` of the table, or NULL past its end. */
const struct format *formats__at(size_t index);
const struct format *output__format(const struct output_options *options);
bool format__is_text(const struct format *format);

/* Whether what is written to a descriptor gets colours. */
bool output__wants_color(const struct output_options *options, int fd);

struct output {
	const struct output_options *options;
	FILE *file;
	bool owned; /* it is not a standard stream */
	bool created;
	struct text_style style; /* from output__begin() on */
};

/*
 * Opens the file now, so that a bad path, or a terminal for a binary format, costs no run. It keeps
 * its contents until the report.
 */
bool output__open(struct output *output, const struct output_options *options, struct error *error);
/* Call these around writing to `file`. A reader that has gone, as after `| head`, is no failure. */
bool output__begin(struct output *output, struct error *error);
bool output__end(struct output *output, struct error *error);
/* Says that a write failed with errno, and yields false. */
bool output__fail(const struct output *output, struct error *error);
/* Tells `warn` of losses and notes, if the format has only rows. */
void output__tell_caveats(const struct output *output, const struct profile *profile,
			  const struct view *view);
/* Writes a whole report, from output__begin() to its caveats. */
bool output__write(struct output *output, const struct profile *profile, const struct view *view,
		   struct error *error);
/* Removes a file that was made for a report that never came. */
void output__close(struct output *output);
