/* The table of options, which the parser and --help read. */
#pragma once

#include "collect/options.h"
#include "export/script_fields.h"
#include "hist/diff_options.h"
#include "pipeline/load.h"
#include "pipeline/options_daemon.h"
#include "pipeline/output.h"
#include "ui/listing.h"

enum command_id {
	COMMAND_SAMPLE = 1,
	COMMAND_RECORD = 2,
	COMMAND_REPORT = 4,
	COMMAND_SCRIPT = 8,
	COMMAND_DIFF = 16,
	COMMAND_ANNOTATE = 32,
	COMMAND_TOP = 64,
	COMMAND_SHARING = 128,
	COMMAND_DAEMON = 256,
};

/* These sample if they have a target, and load otherwise. */
#define COMMANDS_THAT_DO_EITHER (COMMAND_ANNOTATE | COMMAND_SHARING)
#define COMMANDS_THAT_SAMPLE \
	(COMMAND_SAMPLE | COMMAND_RECORD | COMMAND_TOP | COMMAND_DAEMON | COMMANDS_THAT_DO_EITHER)
#define COMMANDS_THAT_LOAD \
	(COMMAND_REPORT | COMMAND_SCRIPT | COMMAND_DIFF | COMMANDS_THAT_DO_EITHER)
#define COMMANDS_THAT_GROUP (COMMAND_SAMPLE | COMMAND_REPORT | COMMAND_DIFF | COMMAND_TOP)
#define COMMANDS_THAT_BROWSE (COMMAND_SAMPLE | COMMAND_REPORT | COMMAND_ANNOTATE | COMMAND_TOP)

/* An option as the command line had it. */
struct given_option {
	const struct option_entry *entry;
	const char *value;
};

struct options {
	enum command_id command;
	struct capture_options capture;
	const char *capture_option; /* the name of one that was given, if any */
	const char *store;	    /* where to save the capture, or NULL */
	struct load_options load;
	struct view view;
	vec_script_field script_fields;
	struct diff_options diff;
	const char *symbol; /* what to annotate; NULL for the hottest functions */
	struct annotate_options annotate;
	struct listing_style listing;
	struct output_options output;
	struct daemon_options daemon;
	VEC(struct given_option) given;
	bool tui; /* after options__finish(): it was asked for, and there is a terminal */
	bool stdio;
	bool help;
	bool version;
};

enum option_group {
	GROUP_TARGET,
	GROUP_CAPTURE,
	GROUP_INPUT,
	GROUP_VIEW,
	GROUP_ANNOTATE,
	GROUP_DIFF,
	GROUP_DAEMON,
	GROUP_GENERAL,
};

struct option_entry {
	enum option_group group;
	char letter; /* or 0 */
	const char *name;
	const char *argument; /* NULL if it takes none */
	const char *help;
	/* Keeps pointers into `value`. */
	bool (*apply)(struct options *options, const char *value, struct error *error);
	u32 commands; /* those that take it, if not all that take its group */
};

/* Entry `index` of the table, or NULL past its end. */
const struct option_entry *options__at(size_t index);
/* Whether its value may be left out: "[TYPE]" may, but neither "PID[,PID]" nor "[ADDR:]PORT". */
static inline bool option__has_optional_value(const struct option_entry *entry)
{
	const char *value = entry->argument;

	return value[0] == '[' && strcspn(value, "]") + 1 == strlen(value);
}

/* The commands that take an option. */
u32 option__commands(const struct option_entry *entry);
/* Makes the command after `--` the target. */
bool options__set_command(struct options *options, char *const *command, struct error *error);
/* Adds a file to read. */
bool options__add_input(struct options *options, const char *path, struct error *error);
/* Names the function to annotate. */
bool options__set_symbol(struct options *options, const char *symbol, struct error *error);
/* Whether the word after -g is its value, as in perf's `--call-graph dwarf` and `-g none`. */
bool options__is_call_graph_mode(const char *word);
/* What to do in place of a long option of perf report's about callers, or NULL for another name. */
const char *options__instead_of(const char *name);
/* Whether the view or the format shows source lines. */
bool options__shows_source(const struct options *options);
void options__free(struct options *options);
