/* The options that say what to sample, and how. */
#include "base/text.h"
#include "base/units.h"
#include "collect/sources.h"
#include "host/cpus.h"
#include "pipeline/options_table.h"
#include "tables.h"

/* The kernel's PID_MAX_LIMIT is far lower, but "no such process" is the better answer. */
#define MAX_PID INT32_MAX
#define MAX_ALLOC_SAMPLE 1000000
#define FOR_ONE_RUN (COMMANDS_THAT_SAMPLE & ~COMMAND_DAEMON)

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
		fail_usage(error, "'%s' is not a list of CPUs, such as 0,2-3 (up to %d)", value,
			   MAX_CPUS - 1));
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

static bool apply_cgroup(struct options *options, const char *value, struct error *error)
{
	if (text__is_blank(value))
		return fail_usage(error, "--cgroup needs a path, such as /system.slice");
	return set_cgroup(options, value, &options->capture.cgroup, error);
}

static bool apply_container(struct options *options, const char *value, struct error *error)
{
	if (text__is_blank(value))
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
	       fail_usage(error,
			  "'%s' is not a duration for -d, such as 10, 0.5, 500ms or 2m (up to 100 "
			  "years)",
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

bool options__set_frequency(struct options *options, const char *value, struct error *error)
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

static bool apply_branches(struct options *options, const char *value UNUSED,
			   struct error *error UNUSED)
{
	return options->capture.branches = true;
}

static bool apply_allocs(struct options *options, const char *value UNUSED, struct error *error)
{
	options->capture.allocs = true;
	return options->command != COMMAND_TOP ||
	       fail_usage(error, "top takes no --allocs (use memtrace --allocs -d TIME --tui)");
}

static bool apply_min_size(struct options *options, const char *value, struct error *error)
{
	return units__parse_size(value, &options->capture.alloc_min_size) ||
	       fail_usage(error, "'%s' is not a size for --alloc-min-size, such as 256, 4K or 1M",
			  value);
}

static bool apply_alloc_sample(struct options *options, const char *value, struct error *error)
{
	return parse_between(value, "--alloc-sample", 1, MAX_ALLOC_SAMPLE,
			     &options->capture.alloc_sample, error);
}

static bool apply_alloc_budget(struct options *options, const char *value, struct error *error)
{
	return parse_between(value, "--alloc-budget", 1, 100, &options->capture.alloc_budget,
			     error);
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
	  options__set_frequency, 0 },
	{ GROUP_CAPTURE, 'c', "count", "PERIOD",
	  "nanoseconds, hardware events or faults between samples", apply_period, 0 },
	{ GROUP_CAPTURE, 0, "ldlat", "CYCLES", "only loads slower than this (default: Intel 30, AMD all)",
	  apply_latency, 0 },
	{ GROUP_CAPTURE, 'g', "call-graph", NULL, "callers; needs no frame pointers (-g none hides them)",
	  options__set_call_graph, COMMANDS_THAT_SAMPLE | COMMAND_REPORT | COMMAND_SCRIPT | COMMAND_DIFF },
	{ GROUP_CAPTURE, 'b', "branch-any", NULL, "keep branch records (LBR), for IPC and Cycle",
	  apply_branches, 0 },
	{ GROUP_CAPTURE, 0, "allocs", NULL, "probe the target's allocator, for the key alloc_site",
	  apply_allocs, FOR_ONE_RUN },
	{ GROUP_CAPTURE, 0, "alloc-min-size", "SIZE", "track no smaller blocks (256, 4K)",
	  apply_min_size, FOR_ONE_RUN },
	{ GROUP_CAPTURE, 0, "alloc-sample", "N", "track one in N of the blocks under 64K",
	  apply_alloc_sample, FOR_ONE_RUN },
	{ GROUP_CAPTURE, 0, "alloc-budget", "PERCENT",
	  "of CPU time, past which the probes come off (default: 10)", apply_alloc_budget, FOR_ONE_RUN },
	{ GROUP_CAPTURE, 0, "table-size", "N", "entries in each kernel table", apply_table_size, 0 },
	{ GROUP_CAPTURE, 0, "sample-cpu", NULL, "keep CPU numbers, for the keys cpu and pmu",
	  apply_sample_cpu, 0 },
	{ GROUP_CAPTURE, 'o', "output", "FILE", "save a store there (record: " DEFAULT_STORE ")",
	  apply_output, FOR_ONE_RUN },
};
/* clang-format on */

const struct option_table capture_options_table = { entries, ARRAY_SIZE(entries) };
