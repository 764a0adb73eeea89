/* --help, drawn from the tables of commands, options, sources and columns. */
#include <ctype.h>

#include "base/text.h"
#include "cli/cli.h"
#include "collect/sources.h"

static void print_item(const char *name, const char *help)
{
	printf("  %-29s %s\n", name, help);
}

static void print_options(u32 commands, enum option_group group, const char *title)
{
	const struct option_entry *entry;

	for (size_t i = 0; (entry = options__at(i)); i++) {
		char name[64];
		struct writer out = writer__over(name, sizeof(name));

		if (entry->group != group || !(option__commands(entry) & commands))
			continue;
		/* It takes that only as perf record's spelling of --freq. */
		if (commands == COMMAND_SHARING && entry->letter == 'F')
			continue;
		if (title)
			printf("\n%s:\n", title);
		title = NULL;
		if (entry->letter)
			writer__add(&out, "-%c, ", entry->letter);
		writer__add(&out, "%s--%s %s", entry->letter ? "" : "    ", entry->name,
			    entry->argument ?: "");
		print_item(name, entry->help);
	}
}

static void print_columns(bool keys, const char *title)
{
	const struct column *column;

	printf("\n%s:\n", title);
	for (size_t i = 0; (column = columns__at(i)); i++) {
		char name[64];

		snprintf(name, sizeof(name), "%s%s%s", column->name, column->alias ? ", " : "",
			 column->alias ?: "");
		if ((column->identify != NULL) == keys)
			print_item(name, column->help);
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
	     "  memtrace --container web -d 10          a container, a pod or a systemd unit\n"
	     "  memtrace record -p 4711 -d 10           the same into a file, for memtrace report\n"
	     "\n"
	     "Commands:");
	for (size_t i = 0; (subcommand = subcommands__at(i)); i++) {
		char name[64];

		snprintf(name, sizeof(name), "%s %s", subcommand->name ?: "",
			 subcommand->arguments);
		if (subcommand->name)
			print_item(name, subcommand->summary);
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
	print_options(commands, GROUP_TARGET, "Target");
	if (commands & COMMANDS_THAT_SAMPLE)
		print_item("-- CMD [ARGS]", "run a command, with its children; it comes last");
	print_options(commands, GROUP_CAPTURE, "Capture");
	print_options(commands, GROUP_INPUT, "Input");
	print_options(commands & ~COMMAND_RECORD, GROUP_VIEW, "View");
	print_options(commands, GROUP_ANNOTATE, "Annotation");
	print_options(commands, GROUP_DIFF, "Diff");
	print_options(commands, GROUP_DAEMON, "Daemon");
	print_options(commands, GROUP_GENERAL, "General");
	if (commands & COMMANDS_THAT_SAMPLE) {
		puts("\nSources:");
		for (enum source_id id = 0; id < SOURCE_COUNT; id++)
			print_item(sources__at(id)->name, sources__at(id)->summary);
	}
	if (commands != COMMAND_RECORD && commands != COMMAND_SHARING) {
		print_columns(true, "Keys");
		print_columns(false, "Fields");
	}
	if (commands == COMMAND_SCRIPT) {
		puts("\nOnly in script, which has no overhead, p50 or p99:");
		for (size_t i = 0; (field = script_fields__at(i)); i++)
			print_item(field->name, field->help);
	}
	puts("\nExit status: 0, 1 for a failure, 2 for wrong usage, 3 for diff --fail-above;\n"
	     "with -- CMD, CMD's own.");
}
