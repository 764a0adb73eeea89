/* The parts of the table of options, and what their entries share. */
#pragma once

#include "pipeline/options.h"

struct option_table {
	const struct option_entry *entries;
	size_t count;
};

extern const struct option_table capture_options_table, view_options_table, callers_options_table;
extern const struct option_table daemon_options_table, listen_options_table, push_options_table;

bool options__set_frequency(struct options *options, const char *value, struct error *error);
/* `value` is NULL, or as perf's option of that name takes it. */
bool options__set_call_graph(struct options *options, const char *value, struct error *error);
/* Whether the value of an option names something of that kind which can be read. */
bool options__check_path(const char *path, const char *option, bool is_directory,
			 struct error *error);
