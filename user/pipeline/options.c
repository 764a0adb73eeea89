#include "pipeline/options.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <sys/stat.h>

#include "base/text.h"
#include "base/units.h"
#include "collect/sources.h"
#include "host/cpus.h"
#include "tables.h"

/* The kernel's PID_MAX_LIMIT is far lower, but "no such process" is the better answer. */
#define MAX_PID INT32_MAX

static bool set_target(struct options *options, enum target_kind kind, struct error *error)
{
	if (options->capture.target != TARGET_NONE && options->capture.target != kind)
		return fail_usage(error,
				  "give only one of -p, --tid, -a or -C, --cgroup, --container "
				  "and -- CMD (-d sets how long to sample)");
	options->capture.target = kind;
	return true;
}

static bool add_id(struct options *options, const char *text, const char *what, struct error *error)
{
	u64 id;

	if (!units__parse_number(text, &id) || !id || id > MAX_PID)
		return fail_usage(error, "'%s' is not a %s (pgrep NAME finds a program's pid)",
				  text, what);
	if (options->capture.ids.len == MAX_TARGET_PIDS)
		return fail_usage(error, "-p takes at most %d pids (use -a with --comms)",
				  MAX_TARGET_PIDS);
	vec_push(&options->capture.ids, id);
	return true;
}

static bool apply_pid(struct options *options, const char *value, struct error *error)
{
	AUTO_FREE char *list = alloc__string(value);
	size_t known = options->capture.ids.len;

	if (!set_target(options, TARGET_PROCESSES, error))
		return false;
	/* pidof and pgrep separate pids with spaces and newlines. */
	for (char *rest = list, *item; (item = strsep(&rest, ", \t\r\n"));) {
		if (*item && !add_id(options, item, "pid", error))
			return false;
	}
	return options->capture.ids.len > known ||
	       fail_usage(error, "-p needs a pid, but got none (is the program running?)");
}

static bool apply_tid(struct options *options, const char *value, struct error *error)
{
	if (!set_target(options, TARGET_THREAD, error))
		return false;
	if (options->capture.ids.len)
		return fail_usage(error, "--tid takes one thread (-p PID -s tid shows them all)");
	return add_id(options, value, "thread id", error);
}

static bool apply_all(struct options *options, const char *value UNUSED, struct error *error)
{
	return set_target(options, TARGET_CPUS, error);
}

static bool apply_cpus(struct options *options, const char *value, struct error *error)
{
	return set_target(options, TARGET_CPUS, error) &&
	       (cpus__parse(value, &options->capture.ids) ||
		fail_usage(error, "'%s' is not a list of CPUs, such as 0,2-3", value));
}

static bool set_cgroup(struct options *options, const char *value, const char **field,
		       struct error *error)
{
	if (options->capture.cgroup || options->capture.container)
		return fail_usage(error,
				  "give only one --cgroup or --container (for several, use -a "
				  "with --containers NAMES)");
	*field = value;
	return set_target(options, TARGET_CGROUP, error);
}

static bool is_blank(const char *text)
{
	return !text[strspn(text, " \t\r\n")];
}

static bool apply_cgroup(struct options *options, const char *value, struct error *error)
{
	if (is_blank(value))
		return fail_usage(error, "--cgroup needs a path, such as /system.slice");
	return set_cgroup(options, value, &options->capture.cgroup, error);
}

static bool apply_container(struct options *options, const char *value, struct error *error)
{
	if (is_blank(value))
		return fail_usage(error, "--container needs a name or an id, but got none (is it "
					 "running?)");
	return set_cgroup(options, value, &options->capture.container, error);
}

bool options__set_command(struct options *options, char *const *command, struct error *error)
{
	options->capture.command = command;
	return set_target(options, TARGET_COMMAND, error);
}

static bool apply_duration(struct options *options, const char *value, struct error *error)
{
	return units__parse_duration(value, &options->capture.duration) ||
	       fail_usage(error, "'%s' is not a duration for -d, such as 10, 0.5, 500ms or 2m",
			  value);
}

static bool apply_event(struct options *options, const char *value, struct error *error)
{
	return sources__parse(value, &options->capture.sources, error);
}

static bool parse_between(const char *value, const char *option, u64 low, u64 high, u64 *number,
			  struct error *error)
{
	return (units__parse_count(value, number) && *number >= low && *number <= high) ||
	       fail_usage(error,
			  "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
			  option, low, high, value);
}

static bool apply_frequency(struct options *options, const char *value, struct error *error)
{
	return parse_between(value, "--freq", 1, MAX_FREQUENCY, &options->capture.frequency, error);
}

static bool apply_period(struct options *options, const char *value, struct error *error)
{
	return parse_between(value, "-c", 1, 1000 * NS_PER_SECOND, &options->capture.period, error);
}

static bool apply_latency(struct options *options, const char *value, struct error *error)
{
	return parse_between(value, "--ldlat", 1, MAX_LDLAT, &options->capture.ldlat, error);
}

static bool apply_table_size(struct options *options, const char *value, struct error *error)
{
	return parse_between(value, "--table-size", MIN_TABLE_SIZE, MAX_TABLE_SIZE,
			     &options->capture.table_size, error);
}

static bool apply_sample_cpu(struct options *options, const char *value UNUSED,
			     struct error *error UNUSED)
{
	return options->capture.by_cpu = true;
}

static bool apply_output(struct options *options, const char *value, struct error *error)
{
	options->store = value;
	return (*value && strcmp(value, "-") != 0) ||
	       fail_usage(error, "-o needs the path of a file: a store cannot go down a pipe");
}

bool options__add_input(struct options *options, const char *path, struct error *error)
{
	vec_push(&options->load.paths, path);
	return *path || fail_usage(error, "a file's path is empty");
}

bool options__set_symbol(struct options *options, const char *symbol, struct error *error)
{
	/* As in `annotate perf.data`, which report would take. */
	if (strpbrk(symbol, "./") && load__is_recording(symbol))
		return options__add_input(options, symbol, error);
	if (options->symbol)
		return fail_usage(error,
				  "annotate takes one function, not both '%s' and '%s' (--symbols "
				  "takes a list, and -i a file)",
				  options->symbol, symbol);
	options->symbol = symbol;
	return !is_blank(symbol) || fail_usage(error, "the function's name is empty");
}

static bool check_path(const char *path, const char *option, bool is_directory, struct error *error)
{
	struct stat status;

	if (stat(path, &status) != 0 || access(path, is_directory ? X_OK : R_OK) != 0)
		return fail(error, "cannot read %s %s: %s", option, path, strerror(errno));
	return S_ISDIR(status.st_mode) == is_directory ||
	       fail(error, "%s %s is %s directory", option, path, is_directory ? "no" : "a");
}

static bool apply_symfs(struct options *options, const char *value, struct error *error)
{
	options->load.symfs = value;
	return check_path(value, "--symfs", true, error);
}

static bool apply_debug_dir(struct options *options, const char *value, struct error *error)
{
	vec_push(&options->load.debug_dirs, value);
	return check_path(value, "--debug-dir", true, error);
}

static bool apply_kallsyms(struct options *options, const char *value, struct error *error)
{
	options->load.kallsyms = value;
	return check_path(value, "--kallsyms", false, error);
}

/* Such as 1500000, 2.5 or 1e6; or 40k. */
static bool parse_operations(const char *text, double *operations)
{
	char *end;
	u64 count;

	*operations = strtod(text, &end);
	if (units__parse_count(text, &count))
		*operations = (double)count;
	else if (*end)
		return false;
	return isnormal(*operations) && *operations > 0;
}

static bool apply_operations(struct options *options, const char *value, struct error *error)
{
	CLEANUP(vec_string__free) vec_string counts = {};

	text__split_list(value, &counts);
	return (counts.len == 2 &&
		parse_operations(counts.items[0], &options->diff.old_operations) &&
		parse_operations(counts.items[1], &options->diff.new_operations)) ||
	       fail_usage(error, "--ops takes two positive numbers, such as 1000,1200, not '%s'",
			  value);
}

static bool apply_fail_above(struct options *options, const char *value, struct error *error)
{
	options->diff.has_threshold = true;
	return units__parse_percent(value, &options->diff.fail_above) ||
	       fail_usage(error, "--fail-above takes a percentage, such as 5, not '%s'", value);
}

static bool apply_min_effect(struct options *options, const char *value, struct error *error)
{
	options->diff.has_min_effect = true;
	return units__parse_percent(value, &options->diff.min_effect) ||
	       fail_usage(error, "--min-effect takes a percentage, such as 10, not '%s'", value);
}

static bool apply_stdio(struct options *options, const char *value UNUSED,
			struct error *error UNUSED)
{
	options->tui = false;
	return options->stdio = true;
}

static bool apply_tui(struct options *options, const char *value UNUSED, struct error *error UNUSED)
{
	options->stdio = false;
	return options->tui = true;
}

static bool apply_branches(struct options *options, const char *value UNUSED,
			   struct error *error UNUSED)
{
	return options->capture.branches = true;
}

static bool apply_syntax(struct options *options, const char *value, struct error *error)
{
	options->annotate.syntax = strcasecmp(value, "intel") == 0 ? SYNTAX_INTEL : SYNTAX_ATT;
	return options->annotate.syntax == SYNTAX_INTEL || strcasecmp(value, "att") == 0 ||
	       fail_usage(error, "-M takes att or intel, not '%s'", value);
}

static bool apply_source_path(struct options *options, const char *value, struct error *error)
{
	vec_push(&options->annotate.source_paths, value);
	return check_path(value, "--source-path", true, error);
}

static bool apply_no_source(struct options *options, const char *value UNUSED,
			    struct error *error UNUSED)
{
	return options->listing.hides_source = true;
}

static bool apply_full_addresses(struct options *options, const char *value UNUSED,
				 struct error *error UNUSED)
{
	return options->listing.full_addresses = true;
}

static bool set_measure(struct options *options, enum measure measure, struct error *error)
{
	if (options->listing.measure && options->listing.measure != measure)
		return fail_usage(error, "give only one of -n and --show-total-period");
	options->listing.measure = measure;
	return true;
}

static bool apply_samples(struct options *options, const char *value UNUSED, struct error *error)
{
	return set_measure(options, MEASURE_SAMPLES, error);
}

static bool apply_total_period(struct options *options, const char *value UNUSED,
			       struct error *error)
{
	return set_measure(options, MEASURE_PERIOD, error);
}

static bool apply_sort(struct options *options, const char *value, struct error *error)
{
	return view__add_sort(&options->view, value, error);
}

static bool apply_fields(struct options *options, const char *value, struct error *error)
{
	/* This is how perf record spells --freq. */
	if (isdigit((u8)value[0]) && (options->command & COMMANDS_THAT_SAMPLE))
		return apply_frequency(options, value, error);
	if (options->command == COMMAND_RECORD)
		return fail_usage(error, "record prints no report, so its -F takes only a rate, "
					 "such as 997 (memtrace report takes fields)");
	if (options->command == COMMAND_SCRIPT) {
		if (!options->script_fields.len)
			options->view.fields_extend = value[strspn(value, " ")] == '+';
		return script_fields__parse(&options->script_fields, value, error);
	}
	return view__add_fields(&options->view, value, error);
}

static bool apply_separator(struct options *options, const char *value, struct error *error)
{
	options->output.separator = strcmp(value, "\\t") == 0 ? "\t" : value;
	return *value || fail_usage(error, "-t needs a separator, such as a comma");
}

static bool apply_limit(struct options *options, const char *value, struct error *error)
{
	options->view.has_limit = true;
	return units__parse_count(value, &options->view.limit) ||
	       fail_usage(error, "--limit takes a number of rows, or 0 for all, not '%s'", value);
}

static bool apply_percent_limit(struct options *options, const char *value, struct error *error)
{
	return (units__parse_percent(value, &options->view.percent_limit) &&
		options->view.percent_limit <= 100) ||
	       fail_usage(error, "--percent-limit takes a number from 0 to 100, not '%s'", value);
}

static bool add_names(vec_string *names, const char *value, const char *option, struct error *error)
{
	text__split_list(value, names);
	return names->len || fail_usage(error, "%s needs a name", option);
}

static bool apply_comms(struct options *options, const char *value, struct error *error)
{
	if (!add_names(&options->view.comms, value, "--comms", error))
		return false;
	/* The kernel keeps only the start of a long name. */
	vec_for_each(name, &options->view.comms)
		(*name)[strnlen(*name, COMM_LENGTH - 1)] = '\0';
	return true;
}

static bool apply_containers(struct options *options, const char *value, struct error *error)
{
	return add_names(&options->view.containers, value, "--containers", error);
}

static bool apply_dsos(struct options *options, const char *value, struct error *error)
{
	return add_names(&options->view.dsos, value, "--dsos", error);
}

static bool apply_symbols(struct options *options, const char *value, struct error *error)
{
	return add_names(&options->view.symbols, value, "--symbols", error);
}

static bool apply_format(struct options *options, const char *value, struct error *error)
{
	const struct format *format;
	char names[128];
	struct writer known = writer__over(names, sizeof(names));

	for (size_t i = 0; (format = formats__at(i)); i++) {
		if (strcasecmp(value, format->name) == 0) {
			options->output.format = format;
			return true;
		}
		writer__add(&known, "%s%s", i ? ", " : "", format->name);
	}
	return fail_usage(error, "unknown format '%s' (there are: %s)", value, names);
}

static bool apply_color(struct options *options, const char *value, struct error *error)
{
	static const char *const modes[] = {
		[COLOR_AUTO] = "auto", [COLOR_ALWAYS] = "always", [COLOR_NEVER] = "never"
	};

	array_for_each(mode, modes) {
		if (strcasecmp(value, *mode) == 0) {
			options->output.color = mode - modes;
			return true;
		}
	}
	return fail_usage(error, "--color takes auto, always or never, not '%s'", value);
}

static bool apply_report_file(struct options *options, const char *value, struct error *error)
{
	options->output.path = strcmp(value, "-") == 0 ? NULL : value;
	return *value || fail_usage(error, "--report-file needs a path");
}

static bool apply_help(struct options *options, const char *value UNUSED,
		       struct error *error UNUSED)
{
	return options->help = true;
}

static bool apply_version(struct options *options, const char *value UNUSED,
			  struct error *error UNUSED)
{
	return options->version = true;
}

/* clang-format off */
static const struct option_entry entries[] = {
	{ GROUP_TARGET, 'p', "pid", "PID[,PID]", "processes, with all their threads", apply_pid, 0 },
	{ GROUP_TARGET, 0, "tid", "TID", "one thread", apply_tid, 0 },
	{ GROUP_TARGET, 'a', "all-cpus", NULL, "the whole host", apply_all, 0 },
	{ GROUP_TARGET, 'C', "cpu", "CPUS", "all that runs on these CPUs (0,2-3)", apply_cpus, 0 },
	{ GROUP_TARGET, 0, "cgroup", "PATH", "a cgroup, with its descendants", apply_cgroup, 0 },
	{ GROUP_TARGET, 0, "container", "NAME_OR_ID", "a container, POD/CONTAINER, a pod or a systemd unit",
	  apply_container, 0 },

	{ GROUP_CAPTURE, 'd', "duration", "TIME",
	  "10, 0.5, 500ms, 2m (default: until Ctrl-C or the target's end)", apply_duration, 0 },
	{ GROUP_CAPTURE, 'e', "event", "SOURCE[,SOURCE]", "what to sample (default: auto)",
	  apply_event, 0 },
	{ GROUP_CAPTURE, 0, "freq", "HZ", "samples a second on each busy CPU (default: 997; IBS 3989)",
	  apply_frequency, 0 },
	{ GROUP_CAPTURE, 'c', "count", "PERIOD",
	  "nanoseconds, hardware events or faults between samples", apply_period, 0 },
	{ GROUP_CAPTURE, 0, "ldlat", "CYCLES", "only loads slower than this (default: Intel 30, AMD all)",
	  apply_latency, 0 },
	{ GROUP_CAPTURE, 'b', "branch-any", NULL, "keep branch records (LBR), for IPC and Cycle",
	  apply_branches, 0 },
	{ GROUP_CAPTURE, 0, "table-size", "N", "entries in each kernel table", apply_table_size, 0 },
	{ GROUP_CAPTURE, 0, "sample-cpu", NULL, "keep CPU numbers, for the keys cpu and pmu",
	  apply_sample_cpu, 0 },
	{ GROUP_CAPTURE, 'o', "output", "FILE", "save a store there (record: " DEFAULT_STORE ")",
	  apply_output, 0 },

	{ GROUP_INPUT, 'i', "input", "FILE", "a store, a perf.data, or - (default: " DEFAULT_STORE ")",
	  options__add_input, COMMAND_REPORT | COMMAND_SCRIPT | COMMAND_ANNOTATE },
	{ GROUP_INPUT, 0, "symfs", "DIR", "look for a perf.data's binaries under DIR too",
	  apply_symfs, 0 },
	{ GROUP_INPUT, 0, "kallsyms", "FILE", "the symbols of a perf.data's kernel", apply_kallsyms, 0 },

	{ GROUP_VIEW, 0, "stdio", NULL, "print the report (the default)", apply_stdio, 0 },
	{ GROUP_VIEW, 0, "tui", NULL, "browse it in the terminal", apply_tui, COMMANDS_THAT_BROWSE },
	{ GROUP_VIEW, 's', "sort", "[+]KEYS", "keys to group by; a field here orders the rows",
	  apply_sort, COMMANDS_THAT_GROUP },
	{ GROUP_VIEW, 'F', "fields", "[+]FIELDS", "columns to show; + adds to the default",
	  apply_fields, ~(u32)COMMAND_ANNOTATE },
	{ GROUP_VIEW, 't', "field-separator", "SEP", "separate columns by SEP, without padding",
	  apply_separator, COMMANDS_THAT_GROUP | COMMAND_SCRIPT },
	{ GROUP_VIEW, 0, "limit", "N", "at most N rows; 0 for all (text default: 20)", apply_limit, 0 },
	{ GROUP_VIEW, 0, "percent-limit", "P", "only rows with at least P percent",
	  apply_percent_limit, COMMANDS_THAT_GROUP | COMMAND_ANNOTATE },
	{ GROUP_VIEW, 0, "comms", "NAMES", "only threads of these names", apply_comms, 0 },
	{ GROUP_VIEW, 0, "containers", "NAMES", "only containers of these names or ids",
	  apply_containers, 0 },
	{ GROUP_VIEW, 0, "dsos", "NAMES", "only code in these objects", apply_dsos, 0 },
	{ GROUP_VIEW, 0, "symbols", "NAMES", "only these functions", apply_symbols, 0 },
	{ GROUP_VIEW, 0, "format", "FORMAT", "text (default), json, csv; for a report also folded, pprof", apply_format, 0 },
	{ GROUP_VIEW, 0, "color", "WHEN", "auto, always or never", apply_color, 0 },
	{ GROUP_VIEW, 0, "report-file", "FILE", "write the report there", apply_report_file, 0 },

	{ GROUP_ANNOTATE, 'n', "show-nr-samples", NULL, "show each line's samples, not its percent",
	  apply_samples, 0 },
	{ GROUP_ANNOTATE, 0, "show-total-period", NULL, "show its period", apply_total_period, 0 },
	{ GROUP_ANNOTATE, 'M', "disassembler-style", "S", "att (default) or intel", apply_syntax, 0 },
	{ GROUP_ANNOTATE, 0, "source-path", "DIR", "look for source files under DIR first",
	  apply_source_path, 0 },
	{ GROUP_ANNOTATE, 0, "no-source", NULL, "show only instructions", apply_no_source, 0 },
	{ GROUP_ANNOTATE, 0, "full-addresses", NULL, "show addresses, not offsets in the function",
	  apply_full_addresses, 0 },

	{ GROUP_DIFF, 0, "ops", "OLD,NEW", "the operations that each run did, for cost per operation",
	  apply_operations, 0 },
	{ GROUP_DIFF, 0, "fail-above", "PERCENT", "exit with 3 if a row is significantly worse by more",
	  apply_fail_above, 0 },
	{ GROUP_DIFF, 0, "min-effect", "PERCENT", "how much two runs of one program may differ",
	  apply_min_effect, 0 },

	{ GROUP_GENERAL, 0, "debug-dir", "DIR", "look for debug files there, as in /usr/lib/debug",
	  apply_debug_dir, 0 },
	{ GROUP_GENERAL, 'h', "help", NULL, "show this help", apply_help, 0 },
	{ GROUP_GENERAL, 'V', "version", NULL, "show the version", apply_version, 0 },
};
/* clang-format on */

const struct option_entry *options__at(size_t index)
{
	return index < ARRAY_SIZE(entries) ? &entries[index] : NULL;
}

u32 option__commands(const struct option_entry *entry)
{
	static const u32 by_group[] = {
		[GROUP_TARGET] = COMMANDS_THAT_SAMPLE,
		[GROUP_CAPTURE] = COMMANDS_THAT_SAMPLE,
		[GROUP_INPUT] = COMMANDS_THAT_LOAD,
		[GROUP_VIEW] = COMMANDS_THAT_GROUP | COMMAND_SCRIPT | COMMAND_ANNOTATE,
		[GROUP_ANNOTATE] = COMMANDS_THAT_BROWSE,
		[GROUP_DIFF] = COMMAND_DIFF,
		[GROUP_GENERAL] = UINT32_MAX,
	};

	return entry->commands ?: by_group[entry->group];
}

void options__free(struct options *options)
{
	vec_free(&options->capture.ids);
	vec_free(&options->load.paths);
	vec_free(&options->load.debug_dirs);
	vec_free(&options->script_fields);
	vec_free(&options->annotate.source_paths);
	view__free(&options->view);
}
