/* --help, drawn from the tables of commands, options, sources and columns. */
#include <ctype.h>

#include "base/text.h"
#include "cli/help.h"
#include "collect/sources.h"

static void print_title(const char *title)
{
	printf("\n%s:\n", title);
}

static void print_item(const char *name, const char *help, const struct option_entry *option)
{
	if (option && !option->letter)
		printf("      %-25s %s\n", name, help);
	else
		printf("  %-29s %s\n", name, help);
}

bool help__shows(const struct option_entry *entry, u32 commands)
{
	/* These take -F only as perf record's spelling of --freq. */
	if (entry->letter == 'F')
		commands &= ~(COMMAND_RECORD | COMMAND_SHARING | COMMAND_DAEMON);
	return option__commands(entry) & commands;
}

static void print_options(u32 commands, enum option_group group, const char *title,
			  const struct help_printer *printer)
{
	const struct option_entry *entry;

	for (size_t i = 0; (entry = options__at(i)); i++) {
		char name[64];
		struct writer out = writer__over(name, sizeof(name));

		if (entry->group != group || !help__shows(entry, commands))
			continue;
		if (title)
			printer->title(title);
		title = NULL;
		if (entry->letter)
			writer__add(&out, "-%c, ", entry->letter);
		writer__add(&out, "--%s %s", entry->name, entry->argument ?: "");
		printer->item(name, entry->help, entry);
	}
}

static void print_columns(bool keys, const char *title, const struct help_printer *printer)
{
	const struct column *column;

	printer->title(title);
	for (size_t i = 0; (column = columns__at(i)); i++) {
		char name[64];

		snprintf(name, sizeof(name), "%s%s%s", column->name, column->alias ? ", " : "",
			 column->alias ?: "");
		if ((column->identify != NULL) == keys)
			printer->item(name, column->help, NULL);
	}
}

void help__print_tables(u32 commands, const struct help_printer *printer)
{
	print_options(commands, GROUP_TARGET, "Target", printer);
	if (commands & COMMANDS_THAT_SAMPLE)
		printer->item("-- CMD [ARGS]", "run a command, with its children; it comes last",
			      NULL);
	print_options(commands, GROUP_CAPTURE, "Capture", printer);
	print_options(commands, GROUP_INPUT, "Input", printer);
	print_options(commands, GROUP_VIEW, "View", printer);
	print_options(commands, GROUP_ANNOTATE, "Annotation", printer);
	print_options(commands, GROUP_DIFF, "Diff", printer);
	print_options(commands, GROUP_DAEMON, "Daemon", printer);
	print_options(commands, GROUP_GENERAL, "General", printer);
	if (commands & COMMANDS_THAT_SAMPLE) {
		printer->title("Sources");
		for (enum source_id id = 0; id < SOURCE_COUNT; id++)
			printer->item(sources__at(id)->name, sources__at(id)->summary, NULL);
	}
	if (commands & ~(COMMAND_RECORD | COMMAND_SHARING | COMMAND_DAEMON)) {
		print_columns(true, "Keys", printer);
		print_columns(false, "Fields", printer);
	}
}

static void print_overview(void)
{
	const struct subcommand *subcommand;

	puts("Usage: memtrace TARGET [CAPTURE] [VIEW]\n"
	     "       memtrace COMMAND\n"
	     "\n"
	     "Shows which instructions wait on memory, and on which data.\n"
	     "\n"
	     "Examples:\n"
	     "  memtrace -p 4711 -d 10                  a running process, for ten seconds\n"
	     "  memtrace -s variable -- ./a.out         a command, by the data it touches\n"
	     "  memtrace -e faults -s symbol -p 4711    where page faults come from, until Ctrl-C\n"
	     "  memtrace -g -p 4711 -d 10               with the callers under each row\n"
	     "  memtrace --container web -d 10          a container, a pod or a systemd unit\n"
	     "  memtrace record -p 4711 -d 10           the same into a file, for memtrace report\n"
	     "  memtrace daemon --store host.db         the whole host, for months\n"
	     "\n"
	     "Commands:");
	for (size_t i = 0; (subcommand = subcommands__at(i)); i++) {
		char name[64];

		snprintf(name, sizeof(name), "%s %s", subcommand->name ?: "",
			 subcommand->arguments);
		if (subcommand__is_public(subcommand))
			print_item(name, subcommand->summary, NULL);
	}
}

void cli__print_help(const struct subcommand *subcommand)
{
	u32 commands = subcommand->name ? subcommand->command : UINT32_MAX;
	const struct script_field *field;

	if (subcommand->name)
		printf("Usage: memtrace %s %s\n\n%c%s.\n", subcommand->name, subcommand->arguments,
		       toupper(subcommand->summary[0]), subcommand->summary + 1);
	else
		print_overview();
	help__print_tables(commands, &(struct help_printer){ print_title, print_item });
	if (commands == COMMAND_SCRIPT) {
		puts("\nOnly in script, which has no overhead, p50 or p99:");
		for (size_t i = 0; (field = script_fields__at(i)); i++)
			print_item(field->name, field->help, NULL);
	}
	puts("\nExit status: 0, 1 for a failure, 2 for wrong usage, 3 for diff --fail-above;\n"
	     "with -- CMD, CMD's own.");
}
