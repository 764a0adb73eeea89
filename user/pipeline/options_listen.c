/* The options of the daemon's HTTP server. */
#include "pipeline/options_table.h"

static bool apply_listen(struct options *options, const char *value, struct error *error)
{
	options->daemon.listen.address = value;
	return *value || fail_usage(error, "--listen needs a port, or ADDR:PORT");
}

/* clang-format off */
static const struct option_entry entries[] = {
	{ GROUP_DAEMON, 0, "listen", "[ADDR:]PORT", "serve HTTP there (default address: loopback)",
	  apply_listen, 0 },
};
/* clang-format on */

const struct option_table listen_options_table = { entries, ARRAY_SIZE(entries) };
