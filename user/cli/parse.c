/* The command line, by the table of options. */
#include <getopt.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/perf_habits.h"

/* getopt_long returns this plus the entry's index for a long option. */
#define FIRST_LONG_CODE 256

struct getopt_tables {
	VEC(struct option) longs;
	char letters[128];
};

static void getopt_tables__free(struct getopt_tables *tables)
{
	vec_free(&tables->longs);
}

/* It is a flag, but takes the values that perf's users give it. */
static bool is_call_graph(const struct option_entry *entry)
{
	return entry && entry->letter == 'g';
}

static int argument_kind(const struct option_entry *entry)
{
	if (is_call_graph(entry))
		return optional_argument;
	if (!entry->argument)
		return no_argument;
	return option__has_optional_value(entry) ? optional_argument : required_argument;
}

static void build_tables(struct getopt_tables *tables)
{
	struct writer letters = writer__over(tables->letters, sizeof(tables->letters));
	const struct option_entry *entry;

	/* Stop at the first word that is no option, and leave the error messages to us. */
	writer__add(&letters, "+:");
	for (int i = 0; (entry = options__at(i)); i++) {
		vec_push(&tables->longs, (struct option){ entry->name, argument_kind(entry), NULL,
							  FIRST_LONG_CODE + i });
		if (entry->letter)
			writer__add(&letters, "%c%s", entry->letter, entry->argument ? ":" : "");
	}
	vec_push(&tables->longs, (struct option){});
}

/* Abbreviations are refused, because the next new option could break a script that uses one. */
static const struct option_entry *entry_for(int code, const char *word)
{
	const struct option_entry *entry;

	for (int i = 0; (entry = options__at(i)); i++) {
		if (code == FIRST_LONG_CODE + i)
			return strcspn(word + 2, "=") == strlen(entry->name) ? entry : NULL;
		if (code && code == entry->letter)
			return entry;
	}
	return NULL;
}

static bool refuse(int code, const char *word, enum command_id command, struct error *error)
{
	bool is_long = word[1] == '-';
	AUTO_FREE char *name = alloc__string(word + 1 + is_long);
	struct suggestion suggestion = { .typed = name };
	const struct option_entry *entry = code < FIRST_LONG_CODE ? entry_for(optopt, word) : NULL;

	if (entry && code == ':')
		return fail_usage(error, "%s needs a value: %s", word, entry->argument);
	if (entry)
		return fail_usage(error, "--%s takes no value", entry->name);
	if (!is_long)
		return fail_usage(error, "unknown option -%c (see memtrace --help)", optopt);
	name[strcspn(name, "=")] = '\0';
	if (options__instead_of(name))
		return fail_usage(error, "there is no --%s: %s", name, options__instead_of(name));
	for (size_t i = 0; (entry = options__at(i)); i++) {
		if (option__commands(entry) & command)
			suggestion__offer(&suggestion, entry->name);
	}
	if (suggestion.best)
		return fail_usage(error, "unknown option --%s; did you mean --%s?", name,
				  suggestion.best);
	return fail_usage(error, "unknown option --%s (see memtrace --help)", name);
}

static bool refuse_misplaced(const struct option_entry *entry, const struct subcommand *subcommand,
			     struct error *error)
{
	const struct subcommand *other;
	size_t i = 0;

	if (strcmp(entry->name, "container") == 0)
		return fail_usage(error,
				  "%s takes no --container (--containers NAMES shows only those)",
				  subcommand->name);
	if (entry->letter == 'o' && subcommand->command == COMMAND_DAEMON)
		return fail_usage(error, "daemon takes no --output (--store FILE names its store)");
	if (entry->letter == 'o')
		return fail_usage(error,
				  "%s takes no --output (--report-file FILE saves what it prints)",
				  subcommand->name);
	while ((other = subcommands__at(i++))) {
		if (other->name && (option__commands(entry) & other->command))
			break;
	}
	return fail_usage(error, "%s takes no --%s (memtrace %s does)",
			  subcommand->name ?: "a live run", entry->name, other ? other->name : "");
}

/* `word` is the first that is no option. What follows a -- is a command, or else files. */
static bool take_rest(int argc, char **argv, const char *word, struct options *options,
		      struct error *error)
{
	if (!(options->command & COMMANDS_THAT_SAMPLE)) {
		while (optind < argc) {
			if (!options__add_input(options, argv[optind++], error))
				return false;
		}
		return true;
	}
	if (strcmp(word, "--") != 0)
		return fail_usage(error,
				  "unexpected argument '%s' (a command to run goes after --, and "
				  "lists take commas)",
				  word);
	if (optind == argc)
		return fail_usage(error, "-- needs a command after it");
	return options__set_command(options, argv + optind, error);
}

bool cli__parse(int argc, char **argv, const struct subcommand *subcommand, struct options *options,
		struct error *error)
{
	CLEANUP(getopt_tables__free) struct getopt_tables tables = {};
	const char *word;

	build_tables(&tables);
	while ((word = optind < argc ? argv[optind] : NULL)) {
		int code = getopt_long(argc, argv, tables.letters, tables.longs.items, NULL);
		const struct option_entry *entry = entry_for(code, word);
		bool applied;

		if (is_call_graph(entry) && !optarg && optind < argc &&
		    options__is_call_graph_mode(argv[optind]))
			optarg = argv[optind++];
		if (code == -1 &&
		    (!(options->command & COMMANDS_THAT_LOAD) || strcmp(word, "--") == 0))
			return take_rest(argc, argv, word, options, error);
		if (!perf_habits__check_option(options->command, code == '?' ? optopt : code,
					       optarg, error))
			return false;
		if (code == -1 && options->command == COMMAND_ANNOTATE)
			applied = options__set_symbol(options, argv[optind++], error);
		else if (code == -1)
			applied = options__add_input(options, argv[optind++], error);
		else if (!entry)
			applied = refuse(code, word, options->command, error);
		else if (!(option__commands(entry) & options->command))
			applied = refuse_misplaced(entry, subcommand, error);
		else
			applied = entry->apply(options, optarg, error);
		if (!applied)
			return false;
		if (entry)
			vec_push(&options->given, (struct given_option){ entry, optarg });
		if (entry && entry->group == GROUP_CAPTURE && !is_call_graph(entry))
			options->capture_option = entry->name;
	}
	return true;
}
