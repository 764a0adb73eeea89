/* The options that say what to show, and how. */
#include <ctype.h>
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "pipeline/options_table.h"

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

/* One moment serves all options, so that the 1h of 2h..1h is the 1h of 1h..now. */
static u64 now_of(struct options *options)
{
	return options->load.now = options->load.now ?: clock__wall();
}

static bool apply_since(struct options *options, const char *value, struct error *error)
{
	return moment__parse(value, now_of(options), "--since", &options->load.range.since, error);
}

static bool apply_until(struct options *options, const char *value, struct error *error)
{
	return moment__parse(value, now_of(options), "--until", &options->load.range.until, error);
}

static bool apply_old(struct options *options, const char *value, struct error *error)
{
	options->load.has_side[0] = true;
	return wall_range__parse(value, now_of(options), "--old", &options->load.sides[0], error);
}

static bool apply_new(struct options *options, const char *value, struct error *error)
{
	options->load.has_side[1] = true;
	return wall_range__parse(value, now_of(options), "--new", &options->load.sides[1], error);
}

static bool apply_stdio(struct options *options, const char *value UNUSED,
			struct error *error UNUSED)
{
	options->tui = false;
	return options->stdio = true;
}

static bool check_browsable(const struct options *options, struct error *error)
{
	return !options->tui || !options->annotate.by_type ||
	       fail_usage(error, "--data-type only prints, so it takes no --tui");
}

static bool apply_tui(struct options *options, const char *value UNUSED, struct error *error)
{
	options->stdio = false;
	options->tui = true;
	return check_browsable(options, error);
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
	return options__check_path(value, "--source-path", true, error);
}

/* With or without an equals sign, the type's name takes the place of a function's. */
static bool apply_data_type(struct options *options, const char *value, struct error *error)
{
	options->annotate.by_type = true;
	return check_browsable(options, error) &&
	       (!value || options__set_symbol(options, value, error));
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
		return options__set_frequency(options, value, error);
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

/* clang-format off */
static const struct option_entry entries[] = {
	{ GROUP_VIEW, 0, "stdio", NULL, "print it (the default, except in top)", apply_stdio, 0 },
	{ GROUP_VIEW, 0, "tui", NULL, "browse it in the terminal", apply_tui, COMMANDS_THAT_BROWSE },
	{ GROUP_VIEW, 's', "sort", "[+]KEYS", "keys to group by; a field here orders the rows",
	  apply_sort, COMMANDS_THAT_GROUP },
	{ GROUP_VIEW, 'F', "fields", "[+]FIELDS", "columns to show; + adds to the default",
	  apply_fields, ~(u32)COMMAND_ANNOTATE },
	{ GROUP_VIEW, 't', "field-separator", "SEP", "separate columns by SEP, without padding",
	  apply_separator, COMMANDS_THAT_GROUP | COMMAND_SCRIPT },
	{ GROUP_VIEW, 0, "limit", "N", "at most N rows; 0 for all (text default: 20)", apply_limit, 0 },
	{ GROUP_VIEW, 0, "percent-limit", "P", "only rows with at least P percent",
	  apply_percent_limit, COMMANDS_THAT_GROUP | COMMANDS_THAT_DO_EITHER },
	{ GROUP_VIEW, 0, "comms", "NAMES", "only threads of these names", apply_comms, 0 },
	{ GROUP_VIEW, 0, "containers", "NAMES", "only containers of these names or ids",
	  apply_containers, 0 },
	{ GROUP_VIEW, 0, "dsos", "NAMES", "only code in these objects", apply_dsos, 0 },
	{ GROUP_VIEW, 0, "symbols", "NAMES", "only these functions", apply_symbols, 0 },
	{ GROUP_VIEW, 0, "since", "TIME", "only a store's windows from then: 10m (ago), or ISO 8601",
	  apply_since, COMMANDS_THAT_LOAD },
	{ GROUP_VIEW, 0, "until", "TIME", "only those before then", apply_until, COMMANDS_THAT_LOAD },
	{ GROUP_VIEW, 0, "format", "FORMAT", "text (default), json, csv, html; for a report also folded, pprof",
	  apply_format, 0 },
	{ GROUP_VIEW, 0, "color", "WHEN", "auto, always or never", apply_color, 0 },
	{ GROUP_VIEW, 0, "report-file", "FILE", "write the report there", apply_report_file, 0 },

	{ GROUP_ANNOTATE, 0, "data-type", "[TYPE]", "show types' layouts, with each member's samples",
	  apply_data_type, COMMAND_ANNOTATE },
	{ GROUP_ANNOTATE, 'n', "show-nr-samples", NULL, "show each line's samples, not its percent",
	  apply_samples, 0 },
	{ GROUP_ANNOTATE, 0, "show-total-period", NULL, "show its period", apply_total_period, 0 },
	{ GROUP_ANNOTATE, 'M', "disassembler-style", "S", "att (default) or intel", apply_syntax, 0 },
	{ GROUP_ANNOTATE, 0, "source-path", "DIR", "look for source files under DIR first",
	  apply_source_path, 0 },
	{ GROUP_ANNOTATE, 0, "no-source", NULL, "show only instructions", apply_no_source, 0 },
	{ GROUP_ANNOTATE, 0, "full-addresses", NULL, "show addresses, not offsets in the function",
	  apply_full_addresses, 0 },

	{ GROUP_DIFF, 0, "old", "A..B", "the old side's range of time, such as 2h..1h", apply_old, 0 },
	{ GROUP_DIFF, 0, "new", "C..D", "the new side's, such as 1h..; one FILE can have both",
	  apply_new, 0 },
	{ GROUP_DIFF, 0, "ops", "OLD,NEW", "the operations that each run did, for cost per operation",
	  apply_operations, 0 },
	{ GROUP_DIFF, 0, "fail-above", "PERCENT", "exit with 3 if a row is significantly worse by more",
	  apply_fail_above, 0 },
	{ GROUP_DIFF, 0, "min-effect", "PERCENT", "how much two runs of one program may differ",
	  apply_min_effect, 0 },
};
/* clang-format on */

const struct option_table view_options_table = { entries, ARRAY_SIZE(entries) };
