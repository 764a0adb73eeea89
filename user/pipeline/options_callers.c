/* The options about call stacks. */
#include <ctype.h>

#include "base/text.h"
#include "base/units.h"
#include "pipeline/options_table.h"

#define OUTERMOST_FIRST                                                                        \
	"a report has each row's callers, innermost first; --format html or folded starts at " \
	"main"

/* The words of perf record's and perf report's --call-graph. */
static const struct mode {
	const char *word;
	const char *refusal;
	bool turns_off;
	bool takes_size; /* a number after it is perf's limit on a copy, and no percentage */
} modes[] = {
	{ "dwarf", .takes_size = true },
	{ "fp", .takes_size = true },
	{ "lbr", .refusal = "-g alone unwinds by .eh_frame and frame pointers, on any CPU" },
	{ "none", .turns_off = true },
	{ "no", .turns_off = true },
	{ .word = "graph" },
	{ .word = "callee" },
	{ .word = "function" },
	{ .word = "percent" },
	{ "caller", .refusal = OUTERMOST_FIRST },
	{ "fractal",
	  .refusal = "callers' percentages are of the whole, and add up to their row's" },
	{ "flat", .refusal = "--format folded or json lists whole stacks" },
	{ "folded", .refusal = "--format folded writes those" },
};

static const struct mode *mode_of(const char *text)
{
	size_t length = strcspn(text, ",");

	array_for_each(mode, modes) {
		if (strlen(mode->word) == length && strncasecmp(text, mode->word, length) == 0)
			return mode;
	}
	return NULL;
}

bool options__is_call_graph_mode(const char *word)
{
	return mode_of(word) && !load__is_recording(word);
}

const char *options__instead_of(const char *name)
{
	static const struct {
		const char *name, *advice;
	} theirs[] = {
		{ "children",
		  "--under NAME keeps a function and its callees, and --format html shows "
		  "every function's total" },
		{ "no-children", "a row never includes its callees, so leave it out" },
		{ "inverted", OUTERMOST_FIRST },
		{ "parent", "--under NAME keeps the stacks with a function" },
	};

	array_for_each(option, theirs) {
		if (strcmp(option->name, name) == 0)
			return option->advice;
	}
	return NULL;
}

static bool apply_caller_limit(struct options *options, const char *value, struct error *error)
{
	struct callers_view *callers = &options->view.callers;

	callers->has_percent_limit = true;
	return (units__parse_percent(value, &callers->percent_limit) &&
		callers->percent_limit <= 100) ||
	       fail_usage(error, "--caller-limit takes a number from 0 to 100, not '%s'", value);
}

bool options__set_call_graph(struct options *options, const char *value, struct error *error)
{
	CLEANUP(vec_string__free) vec_string words = {};
	bool is_on = true, takes_size = false;

	text__split_list(value ?: "", &words);
	vec_for_each(word, &words) {
		const struct mode *mode = mode_of(*word);

		if (isdigit((u8)(*word)[0])) {
			if (!takes_size && !apply_caller_limit(options, *word, error))
				return false;
			continue;
		}
		if (!mode || mode->refusal)
			return fail_usage(error, "--call-graph takes no '%s': %s", *word,
					  mode ? mode->refusal
					       : "give -g alone, or -g none for a report without "
						 "callers");
		is_on &= !mode->turns_off;
		takes_size = mode->takes_size;
	}
	options->capture.stacks = is_on;
	options->view.callers.wish = is_on ? CALLERS_ASKED : CALLERS_HIDDEN;
	return true;
}

static bool apply_max_stack(struct options *options, const char *value, struct error *error)
{
	options->view.callers.has_max_depth = true;
	return units__parse_count(value, &options->view.callers.max_depth) ||
	       fail_usage(error, "--max-stack takes a number of callers, or 0 for all, not '%s'",
			  value);
}

static bool apply_under(struct options *options, const char *value, struct error *error)
{
	text__split_list(value, &options->view.under);
	return options->view.under.len || fail_usage(error, "--under needs a name");
}

#define COMMANDS_THAT_PRINT_CALLERS (COMMAND_SAMPLE | COMMAND_REPORT | COMMAND_TOP)

/* clang-format off */
static const struct option_entry entries[] = {
	{ GROUP_VIEW, 0, "under", "NAMES", "only stacks with one of these functions (needs -g)",
	  apply_under, 0 },
	{ GROUP_VIEW, 0, "max-stack", "N", "print callers N deep; 0 for all", apply_max_stack,
	  COMMANDS_THAT_PRINT_CALLERS },
	{ GROUP_VIEW, 0, "caller-limit", "P", "print all callers with at least P percent",
	  apply_caller_limit, COMMANDS_THAT_PRINT_CALLERS },
};
/* clang-format on */

const struct option_table callers_options_table = { entries, ARRAY_SIZE(entries) };
