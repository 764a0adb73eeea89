/* --help, drawn from the tables of commands, options, sources and columns. */
#include "base/text.h"
#include "cli/cli.h"
#include "collect/sources.h"

static void print_item(const char *name, const char *help)
{
	printf("  %-29s %s\n", name, help);
}

static void print_options(enum option_group group, const char *title)
{
	const struct option_entry *entry;

	printf("\n%s:\n", title);
	for (size_t i = 0; (entry = options__at(i)); i++) {
		char name[64];
		struct writer out = writer__over(name, sizeof(name));

		if (entry->group != group)
			continue;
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

void cli__print_help(void)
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
	     "\n"
	     "Commands:");
	for (size_t i = 0; (subcommand = subcommands__at(i)); i++)
		print_item(subcommand->name, subcommand->summary);
	print_options(GROUP_TARGET, "Target");
	print_item("-- CMD [ARGS]", "run a command, with its children; it comes last");
	print_options(GROUP_CAPTURE, "Capture");
	print_options(GROUP_VIEW, "View");
	print_options(GROUP_GENERAL, "General");
	puts("\nSources:");
	for (enum source_id id = 0; id < SOURCE_COUNT; id++)
		print_item(sources__at(id)->name, sources__at(id)->summary);
	print_columns(true, "Keys");
	print_columns(false, "Fields");
	puts("\nExit status: 0, 1 for a failure, 2 for wrong usage; with -- CMD, CMD's own.");
}
