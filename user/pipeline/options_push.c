/* The options of the daemon's push to Pyroscope. */
#include "pipeline/options_table.h"

static bool apply_push(struct options *options, const char *value, struct error *error)
{
	options->daemon.push.url = value;
	return *value || fail_usage(error, "--push needs a URL");
}

/* clang-format off */
static const struct option_entry entries[] = {
	{ GROUP_DAEMON, 0, "push", "URL", "send each window to this Pyroscope", apply_push, 0 },
};
/* clang-format on */

const struct option_table push_options_table = { entries, ARRAY_SIZE(entries) };
