/* The options of the daemon's windows and store. */
#include "pipeline/options_table.h"

#define MIN_INTERVAL (100 * NS_PER_MS)
#define MAX_INTERVAL (3600 * NS_PER_SECOND)
#define MIN_STORE_BYTES (1 << 20)
#define MIN_BUDGET 0.001

static bool apply_store(struct options *options, const char *value, struct error *error)
{
	options->daemon.store = value;
	return (*value && strcmp(value, "-") != 0) ||
	       fail_usage(error, "--store needs the path of a file");
}

static bool apply_config(struct options *options, const char *value, struct error *error)
{
	options->daemon.config = value;
	return *value || fail_usage(error, "--config needs the path of a file");
}

static bool apply_interval(struct options *options, const char *value, struct error *error)
{
	u64 *interval = &options->daemon.interval;

	return (units__parse_duration(value, interval) && *interval >= MIN_INTERVAL &&
		*interval <= MAX_INTERVAL) ||
	       fail_usage(error, "--interval takes a time from 100ms to 1h, such as 30s, not '%s'",
			  value);
}

static bool apply_retain(struct options *options, const char *value, struct error *error)
{
	return units__parse_duration(value, &options->daemon.retain) ||
	       fail_usage(error,
			  "--retain takes a time of up to 100 years, such as 12h or 30d, not '%s'",
			  value);
}

static bool apply_max_size(struct options *options, const char *value, struct error *error)
{
	u64 *size = &options->daemon.max_size;

	return (units__parse_size(value, size) && *size >= MIN_STORE_BYTES) ||
	       fail_usage(error, "--max-size takes a size of 1M or more, such as 500M, not '%s'",
			  value);
}

static bool apply_budget(struct options *options, const char *value, struct error *error)
{
	double *budget = &options->daemon.budget;

	return (units__parse_percent(value, budget) && *budget >= MIN_BUDGET && *budget <= 100) ||
	       fail_usage(error, "--budget takes a percentage from 0.001 to 100, not '%s'", value);
}

/* clang-format off */
static const struct option_entry entries[] = {
	{ GROUP_DAEMON, 0, "store", "FILE", "the store to create or continue", apply_store, 0 },
	{ GROUP_DAEMON, 0, "config", "FILE", "more options, as NAME = VALUE; SIGHUP reloads it",
	  apply_config, 0 },
	{ GROUP_DAEMON, 0, "interval", "TIME", "commit a window this often (default: 1m)",
	  apply_interval, 0 },
	{ GROUP_DAEMON, 0, "retain", "TIME", "drop older windows (default: 90d)", apply_retain, 0 },
	{ GROUP_DAEMON, 0, "max-size", "SIZE", "drop the oldest past this size (default: 2G)",
	  apply_max_size, 0 },
	{ GROUP_DAEMON, 0, "budget", "PERCENT", "of all CPUs' time, all told (default: 0.2)",
	  apply_budget, 0 },
};
/* clang-format on */

const struct option_table daemon_options_table = { entries, ARRAY_SIZE(entries) };
