/* The manual page: packaging/memtrace.1.in has the prose, and the tables give the lists. */
#include <ctype.h>

#include "cli/help.h"

/* Troff would turn these into typographer's marks, which a shell does not take. */
static void put_character(char c)
{
	static const char *const escapes[128] = {
		['-'] = "\\-",	 ['\\'] = "\\e",  ['\''] = "\\(aq",
		['`'] = "\\(ga", ['^'] = "\\(ha", ['~'] = "\\(ti"
	};

	if (isascii(c) && escapes[(u8)c])
		fputs(escapes[(u8)c], stdout);
	else
		putchar(c);
}

static void put_text(const char *text)
{
	/* A line that starts with a dot would be a request. */
	fputs("\\&", stdout);
	while (*text)
		put_character(*text++);
}

/* What is typed as it stands is bold, and placeholders, which are in capitals, are italic. */
static void put_usage(const char *usage)
{
	char font = 'R';

	for (const char *at = usage; *at; at++) {
		bool is_letter_option = at > usage && at[-1] == '-';
		char wanted = 'B';

		if (strchr(" []|,.", *at))
			wanted = 'R';
		else if ((isupper((u8)*at) && !is_letter_option) || (*at == '_' && font == 'I'))
			wanted = 'I';
		if (wanted != font)
			printf("\\f%c", font = wanted);
		put_character(*at);
	}
	puts("\\fR");
}

/* Unless nearly all take it. */
static void put_takers(const struct option_entry *option)
{
	const struct subcommand *subcommand;
	const char *before = "\n.br\n(for ";

	if (!option->commands)
		return;
	for (size_t i = 0; (subcommand = subcommands__at(i)); i++) {
		if (!help__shows(option, subcommand->command))
			continue;
		printf("%s%s", before, subcommand->name ?: "a live run");
		before = ", ";
	}
	putchar(')');
}

static void put_title(const char *title)
{
	printf(".SS %s\n", title);
}

static void put_item(const char *name, const char *help, const struct option_entry *option)
{
	puts(".TP");
	put_usage(name);
	put_text(help);
	if (option)
		put_takers(option);
	putchar('\n');
}

static void put_synopsis(void)
{
	const struct subcommand *subcommand;

	for (size_t i = 0; (subcommand = subcommands__at(i)); i++) {
		char usage[128];

		snprintf(usage, sizeof(usage), "memtrace %s%s%s", subcommand->name ?: "",
			 subcommand->name ? " " : "", subcommand->arguments);
		if (subcommand->summary)
			put_usage(usage);
	}
}

static void put_commands(void)
{
	const struct subcommand *subcommand;

	for (size_t i = 0; (subcommand = subcommands__at(i)); i++) {
		if (subcommand__is_public(subcommand))
			put_item(subcommand->name, subcommand->summary, NULL);
	}
}

static void put_options(void)
{
	const struct script_field *field;

	help__print_tables(UINT32_MAX, &(struct help_printer){ put_title, put_item });
	put_title("Fields of script");
	for (size_t i = 0; (field = script_fields__at(i)); i++)
		put_item(field->name, field->help, NULL);
}

static void put_formats(void)
{
	const struct format *format;

	for (size_t i = 0; (format = formats__at(i)); i++)
		printf(".BR %s %c\n", format->name, formats__at(i + 1) ? ',' : '.');
}

int cli__manual(int argc UNUSED, char **argv UNUSED)
{
	static const struct {
		const char *line;
		void (*put)(void);
	} lists[] = { { "@SYNOPSIS@\n", put_synopsis },
		      { "@COMMANDS@\n", put_commands },
		      { "@OPTIONS@\n", put_options },
		      { "@FORMATS@\n", put_formats } };
	AUTO_FREE char *line = NULL;
	size_t size = 0;

	while (getline(&line, &size, stdin) > 0) {
		const char *left = line;

		array_for_each(list, lists) {
			if (strcmp(line, list->line) == 0) {
				list->put();
				left = "";
			}
		}
		fputs(left, stdout);
	}
	return STATUS_OK;
}
