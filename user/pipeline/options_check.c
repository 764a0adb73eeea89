#include "pipeline/options_check.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "collect/plan.h"
#include "host/state_files.h"
#include "pipeline/typing.h"
#include "ui/tui/browser.h"

#define PERF_DEFAULT "perf.data"
#define NEEDS_OF_ANNOTATION (COLUMN_INSTRUCTION | COLUMN_DATA | COLUMN_BRANCHES)
#define NEEDS_OF_SHARING                                                                           \
	(COLUMN_INSTRUCTION | COLUMN_DISASSEMBLY | COLUMN_DATA | COLUMN_ADDRESS | COLUMN_PROCESS | \
	 COLUMN_TID)
/* It reads source lines when a sort first asks for them. */
#define NEEDS_OF_BROWSER                                                                           \
	(NEEDS_OF_ANNOTATION | COLUMN_DISASSEMBLY | COLUMN_ADDRESS | COLUMN_PROCESS | COLUMN_TID | \
	 COLUMN_CPU | COLUMN_CGROUP | COLUMN_PERCENTILE)

/* Whether two paths, of which neither need exist, differ by no more than `suffix` on the second. */
static bool is_named_after(const char *path, const char *other, const char *suffix)
{
	const char *name = basename(path), *other_name = basename(other);
	char directory[PATH_MAX], other_directory[PATH_MAX];
	struct stat first, second;

	snprintf(directory, sizeof(directory), "%.*s.", (int)(name - path), path);
	snprintf(other_directory, sizeof(directory), "%.*s.", (int)(other_name - other), other);
	return text__starts_with(name, other_name) &&
	       strcmp(name + strlen(other_name), suffix) == 0 && stat(directory, &first) == 0 &&
	       stat(other_directory, &second) == 0 && file__is_same(&first, &second);
}

static bool check_report_file(const struct options *options, struct error *error)
{
	const char *path = options->output.path, *store = options->store;

	if (!path ||
	    !(load__is_recording(path) ||
	      (store && (is_named_after(path, store, "") || is_named_after(path, store, ".old")))))
		return true;
	return fail_usage(error, "--report-file would overwrite the recording %s", path);
}

static bool finish_capture(struct options *options, struct error *error)
{
	u32 needs = view__flags(&options->view);

	if (options->command == COMMAND_RECORD && !options->store)
		options->store = DEFAULT_STORE;
	options->capture.shows_addresses = (needs & COLUMN_ADDRESS) || options->tui;
	/* Nobody knows yet what a store or the browser will be asked. */
	if (options->store || options->tui || options->command == COMMAND_SHARING ||
	    output__format(&options->output)->write_page)
		needs |= COLUMN_TID | COLUMN_ADDRESS;
	options->capture.by_tid = needs & COLUMN_TID;
	options->capture.by_cpu |= needs & COLUMN_CPU;
	options->capture.wants_addresses = needs & COLUMN_ADDRESS;
	if (options->capture.target == TARGET_NONE)
		return fail_usage(
			error, "nothing to sample: give -p PID, --tid TID, -a, -C CPUS, "
			       "--cgroup PATH, --container NAME or -- CMD (see memtrace --help)");
	if ((needs & COLUMN_ALLOCS) && !options->capture.allocs)
		return fail_usage(error, "the key alloc_site needs --allocs, which probes the "
					 "target's allocator");
	if ((needs & COLUMN_CALLERS) && !options->capture.stacks)
		return fail_usage(error, "callers need -g, which keeps each sample's call stack");
	return plan__check_options(&options->capture, error);
}

static void find_needs(struct options *options)
{
	const struct format *format = output__format(&options->output);
	struct load_options *load = &options->load;
	const struct view *view = &options->view;
	bool for_programs = !format__is_text(format);

	load->named = view__flags(view) | script_fields__flags(&options->script_fields) |
		      (view->containers.len ? COLUMN_CGROUP : 0);
	if (options->tui) {
		load->needs = load->named | NEEDS_OF_BROWSER;
	} else if (options->command == COMMAND_ANNOTATE && !format->write_page) {
		load->needs = load->named | NEEDS_OF_ANNOTATION;
		load->wanted = options->symbol;
		load->filters = view;
	} else if (options->command == COMMAND_SHARING && !format->write_page) {
		load->needs = load->named | NEEDS_OF_SHARING;
	} else if (options->command == COMMAND_SCRIPT) {
		load->needs = load->named | COLUMN_TID | COLUMN_CPU;
	} else if (options->command == COMMAND_DIFF) {
		/* The histograms say how noisy a sum of latencies is. */
		load->needs = load->named | COLUMN_FUNCTION | COLUMN_PERCENTILE;
	} else if (format->flags) {
		/* It has default keys of its own. */
		load->needs = load->named | format->flags;
	} else {
		load->needs = view__needs(view, EVENT_COUNTER, for_programs);
		load->memory_needs = view__needs(view, EVENT_MEMORY, for_programs);
	}
}

static bool check_ranges(const struct load_options *load, struct error *error)
{
	if (load->range.since >= wall_range__end(load->range))
		return fail_usage(error, "--since (%s) is not before --until (%s)",
				  moment__text(load->range.since).text,
				  moment__text(load->range.until).text);
	for (size_t side = 0; side < ARRAY_SIZE(load->sides); side++) {
		struct wall_range both = wall_range__within(load->range, load->sides[side]);

		if (both.since >= wall_range__end(both))
			return fail_usage(error, "--since and --until leave nothing of %s",
					  side ? "--new" : "--old");
	}
	return true;
}

static bool check_pair(const struct load_options *load, struct error *error)
{
	if (load->paths.len == 2 || (load->paths.len < 2 && load->has_side[0] && load->has_side[1]))
		return true;
	if (load->paths.len < 2 && (load->has_side[0] || load->has_side[1]))
		return fail_usage(error,
				  "a diff of one store needs %s too, as in --old 2h..1h "
				  "--new 1h..",
				  load->has_side[0] ? "--new" : "--old");
	return fail_usage(error, "diff compares two files: memtrace diff OLD NEW; or two ranges of "
				 "one store: FILE --old A..B --new C..D");
}

/* Neither has lines under its rows, so callers become a column. */
static bool add_callers_column(struct options *options, struct error *error)
{
	if (options->view.callers.wish != CALLERS_ASKED)
		return true;
	if (options->command == COMMAND_DIFF)
		return view__add_sort(&options->view, "+caller", error);
	if (options->command != COMMAND_SCRIPT)
		return true;
	options->view.fields_extend |= !options->script_fields.len;
	return script_fields__parse(&options->script_fields, "callchain", error);
}

static bool finish_load(struct options *options, struct error *error)
{
	struct load_options *load = &options->load;
	unsigned from_stdin = 0;

	if ((options->command == COMMAND_DIFF && !check_pair(load, error)) ||
	    !check_ranges(load, error) || !add_callers_column(options, error))
		return false;
	if (!load->paths.len)
		vec_push(&load->paths,
			 access(DEFAULT_STORE, F_OK) != 0 && access(PERF_DEFAULT, F_OK) == 0
				 ? PERF_DEFAULT
				 : DEFAULT_STORE);
	vec_for_each(path, &load->paths)
		from_stdin += strcmp(*path, "-") == 0;
	load->merges = load->paths.len > 1 && options->command != COMMAND_DIFF;
	find_needs(options);
	/* Such a format's notes go to stderr anyway. */
	if (options->command != COMMAND_SCRIPT && output__format(&options->output)->rows_only)
		load->warn = NULL;
	return from_stdin < 2 || fail_usage(error, "standard input (-) can be read only once");
}

static bool check_host_root(struct error *error)
{
	const char *root = getenv(HOST_ROOT_VARIABLE);
	struct stat status;

	return !root || !*root || (stat(root, &status) == 0 && S_ISDIR(status.st_mode)) ||
	       fail(error,
		    HOST_ROOT_VARIABLE
		    " names %s, which is no directory (mount the host's state there)",
		    root);
}

static bool choose_front_end(struct options *options, struct error *error)
{
	const struct format *format = output__format(&options->output);
	bool is_text = format__is_text(format);
	bool asks_for_print = !is_text || options->output.path || options->output.separator;
	bool was_asked = options->tui;
	char sentence[sizeof(error->message) + 64];
	struct error why;

	if (options->command == COMMAND_ANNOTATE && !is_text && !format->write_annotations &&
	    !format->write_page)
		return fail_usage(
			error,
			"an annotation has no %s form: --format takes html, text, json or csv",
			format->name);
	if (was_asked && asks_for_print)
		return fail_usage(
			error,
			"--tui prints nothing, so it takes no --format, --report-file or -t");
	options->tui |= options->command == COMMAND_TOP && !options->stdio && !asks_for_print;
	if (!options->tui || browser__is_possible(&why))
		return true;
	options->tui = false;
	snprintf(sentence, sizeof(sentence), "%s: printing instead", why.message);
	if (was_asked && options->load.warn)
		options->load.warn(sentence);
	return true;
}

static bool finish_source(struct options *options, struct error *error)
{
	const struct capture_options *capture = &options->capture;
	bool samples = options->command & COMMANDS_THAT_SAMPLE;

	if (options->command & COMMANDS_THAT_DO_EITHER) {
		samples = capture->target != TARGET_NONE;
		if (samples && options->load.paths.len)
			return fail_usage(error, "%s takes a file (-i) or a target, not both",
					  options->command == COMMAND_SHARING ? "sharing"
									      : "annotate");
		if (samples && !wall_range__is_all(options->load.range))
			return fail_usage(error, "--since and --until are for a store (-i), not a "
						 "live run (-d says how long to sample)");
		if (!samples && options->capture_option)
			return fail_usage(error,
					  "--%s is for a live run: give -p PID or another target, "
					  "or leave it out",
					  options->capture_option);
	}
	return (samples ? finish_capture : finish_load)(options, error);
}

static bool check_sharing(const struct options *options, struct error *error)
{
	const struct format *format = output__format(&options->output);
	u32 sources = options->capture.sources;

	if (!format__is_text(format) && !format->write_sharing && !format->write_page)
		return fail_usage(error,
				  "sharing has no %s form: --format takes html, text, json or csv",
				  format->name);
	if (options->view.fields.len)
		return fail_usage(error, "sharing has fixed columns, so its -F takes only a rate, "
					 "such as 997 (--format json has every field)");
	if (sources && !(sources & ~(SOURCE_BIT(SOURCE_FAULTS) | SOURCE_BIT(SOURCE_STORES))))
		return fail_usage(error, "sharing needs samples of loads: give -e stall, -e mem or "
					 "-e loads, or leave -e out");
	return true;
}

bool options__finish(struct options *options, struct error *error)
{
	/* Its --config may say the rest. */
	if (options->command == COMMAND_DAEMON)
		return check_host_root(error);
	if (!choose_front_end(options, error) ||
	    (options->command == COMMAND_SHARING && !check_sharing(options, error)))
		return false;
	/* A page is given to others, and debug information can name any file as source. */
	options->annotate.reads_no_source =
		options->listing.hides_source && output__format(&options->output)->write_page;
	options->load.typing = typing__for(options);
	return finish_source(options, error) && check_report_file(options, error) &&
	       check_host_root(error);
}
