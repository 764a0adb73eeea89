#include "pipeline/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/file.h"
#include "export/annotate.h"
#include "export/caveats.h"
#include "export/csv_report.h"
#include "export/data_types.h"
#include "export/diff.h"
#include "export/folded.h"
#include "export/json.h"
#include "export/pprof.h"
#include "export/sharing.h"
#include "ui/html/html.h"

/* Fits a writer that has no use for a style into the table. */
#define UNSTYLED(name, writer)                                                              \
	static void name(FILE *out, const struct profile *profile, const struct view *view, \
			 const struct text_style *style UNUSED)                             \
	{                                                                                   \
		writer(out, profile, view);                                                 \
	}

UNSTYLED(write_json, json__write_report)
UNSTYLED(write_csv, csv__write_report)
UNSTYLED(write_folded, folded__write)
UNSTYLED(write_pprof, pprof__write)

static const struct format formats[] = {
	{ .name = "text", .write = report__write_text },
	{ .name = "json",
	  .write = write_json,
	  .write_annotations = annotate__write_json,
	  .write_data_types = data_types__write_json,
	  .write_diff = diff__write_json,
	  .write_sharing = sharing__write_json },
	{ .name = "csv",
	  .write = write_csv,
	  .write_annotations = annotate__write_csv,
	  .write_data_types = data_types__write_csv,
	  .write_diff = diff__write_csv,
	  .write_sharing = sharing__write_csv,
	  .rows_only = true },
	{ .name = "folded",
	  .write = write_folded,
	  .flags = COLUMN_STACK | COLUMN_FUNCTION,
	  .rows_only = true },
	{ .name = "pprof",
	  .write = write_pprof,
	  .flags = COLUMN_STACK | COLUMN_DATA | COLUMN_INSTRUCTION | COLUMN_PROCESS | COLUMN_SOURCE,
	  .binary = true },
	{ .name = "html",
	  .write_page = html__write_report,
	  .flags = COLUMN_STACK | COLUMN_DATA | COLUMN_ADDRESS | COLUMN_INSTRUCTION |
		   COLUMN_DISASSEMBLY | COLUMN_PROCESS | COLUMN_TID | COLUMN_CGROUP |
		   COLUMN_BRANCHES | COLUMN_FOOTPRINT },
};

const struct format *formats__at(size_t index)
{
	return index < ARRAY_SIZE(formats) ? &formats[index] : NULL;
}

const struct format *output__format(const struct output_options *options)
{
	return options->format ?: formats;
}

bool format__is_text(const struct format *format)
{
	return format == formats;
}

bool output__fail(const struct output *output, struct error *error)
{
	return fail(error, "cannot write the report to %s: %s",
		    output->options->path ?: "standard output", strerror(errno));
}

/* /dev/stdout may be a log that others write to as well: join the stream, and truncate nothing. */
static FILE *standard_stream_at(const char *path)
{
	FILE *const streams[] = { stdout, stderr };
	struct stat named, open_file;

	if (!path)
		return stdout;
	array_for_each(stream, streams) {
		if (stat(path, &named) == 0 && fstat(fileno(*stream), &open_file) == 0 &&
		    file__is_same(&named, &open_file))
			return *stream;
	}
	return NULL;
}

static bool open_stream(struct output *output, const struct output_options *options,
			struct error *error)
{
	AUTO_CLOSE int fd = -1;

	*output = (struct output){ .options = options, .file = standard_stream_at(options->path) };
	if (output->file)
		return true;
	fd = open(options->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	output->created = fd >= 0;
	if (fd < 0 && errno == EEXIST)
		fd = open(options->path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	output->file = fd >= 0 ? fdopen(fd, "w") : NULL;
	if (!output->file)
		return output__fail(output, error);
	take_fd(&fd);
	output->owned = true;
	return true;
}

bool output__open(struct output *output, const struct output_options *options, struct error *error)
{
	const struct format *format = output__format(options);

	if (!open_stream(output, options, error))
		return false;
	if ((format->binary || format->write_page) && isatty(fileno(output->file)))
		return fail_usage(
			error, "--format %s is %s, and %s is a terminal: give --report-file FILE",
			format->name, format->binary ? "binary" : "for a web browser",
			options->path ?: "standard output");
	return true;
}

bool output__wants_color(const struct output_options *options, int fd)
{
	const char *no_color = getenv("NO_COLOR"), *terminal = getenv("TERM");

	if (options->color != COLOR_AUTO)
		return options->color == COLOR_ALWAYS;
	return isatty(fd) && !(no_color && *no_color) &&
	       !(terminal && strcmp(terminal, "dumb") == 0);
}

bool output__begin(struct output *output, struct error *error)
{
	int fd = fileno(output->file);
	struct stat status;

	signal(SIGPIPE, SIG_IGN);
	output->created = false;
	output->style = (struct text_style){ .separator = output->options->separator,
					     .color = output__wants_color(output->options, fd) };
	return !output->owned || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) ||
	       ftruncate(fd, 0) == 0 || output__fail(output, error);
}

bool output__end(struct output *output, struct error *error)
{
	if (fflush(output->file) == 0 && !ferror(output->file))
		return true;
	return errno == EPIPE || output__fail(output, error);
}

void output__tell_caveats(const struct output *output, const struct profile *profile,
			  const struct view *view)
{
	CLEANUP(vec_string__free) vec_string caveats = {};

	if (output->options->warn && output__format(output->options)->rows_only)
		caveats = caveats__of(profile, view);
	vec_for_each(caveat, &caveats)
		output->options->warn(*caveat);
}

bool output__write(struct output *output, const struct profile *profile, const struct view *view,
		   struct error *error)
{
	const struct format *format = output__format(output->options);

	if (!output__begin(output, error))
		return false;
	format->write(output->file, profile, view, &output->style);
	if (!output__end(output, error))
		return false;
	output__tell_caveats(output, profile, view);
	return true;
}

void output__close(struct output *output)
{
	if (output->owned)
		fclose(output->file);
	if (output->created)
		unlink(output->options->path);
	*output = (struct output){};
}
