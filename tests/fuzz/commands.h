/* Stands in for cli/main.c, with the commands that only read files. Nothing here can sample. */
#pragma once

#include <getopt.h>

#include "base/text.h"
#include "cli/cli.h"
#include "fuzz.h"
#include "pipeline/options_check.h"

static const struct subcommand subcommands[] = {
	{ .command = COMMAND_SAMPLE },
	{ "record", .command = COMMAND_RECORD },
	{ "report", .command = COMMAND_REPORT, .run = cli__report },
	{ "script", .command = COMMAND_SCRIPT, .run = cli__script },
	{ "annotate", .command = COMMAND_ANNOTATE, .run = cli__report },
	{ "sharing", .command = COMMAND_SHARING, .run = cli__report },
	{ "diff", .command = COMMAND_DIFF, .run = cli__diff },
	{ "top", .command = COMMAND_TOP },
	{ "daemon", .command = COMMAND_DAEMON },
};

const struct subcommand *subcommands__at(size_t index)
{
	return index < ARRAY_SIZE(subcommands) ? &subcommands[index] : NULL;
}

const struct subcommand *subcommands__named(const char *word)
{
	array_for_each(subcommand, subcommands) {
		if (text__same(word, subcommand->name))
			return subcommand;
	}
	return NULL;
}

int cli__sample(const struct options *options UNUSED)
{
	abort();
}

void cli__warn(const char *sentence)
{
	free(text__printable(sentence));
}

int cli__fail(const struct error *error)
{
	CHECK(error->message[0] && memchr(error->message, '\0', sizeof(error->message)));
	cli__warn(error->message);
	return error->usage ? STATUS_USAGE : STATUS_FAILURE;
}

/* The first word is the command's name; any other stands for a live run. */
static inline bool commands__parse(const vec_string *words, struct options *options,
				   struct error *error)
{
	const struct subcommand *subcommand = subcommands__named(words->items[0]) ?: subcommands;

	*error = (struct error){};
	*options = (struct options){ .command = subcommand->command, .load.warn = cli__warn };
	/* With 0, getopt would forget what it was in the middle of, but also take the first word.
	 */
	optind = 0;
	getopt(1, (char *[]){ "", NULL }, "+");
	if (!cli__parse((int)words->len, words->items, subcommand, options, error))
		return false;
	/* Or else it looks for a terminal. */
	options->stdio |= options->command == COMMAND_TOP;
	return options__finish(options, error);
}

/* Whether text can go to a terminal: it has no control characters but newlines and tabs. */
static inline bool is_printable(const char *text, size_t size)
{
	AUTO_FREE char *copy = memcpy(alloc__zeroed(size + 1, 1), text, size), *printable = NULL;

	for (char *at = copy; (at = strpbrk(at, "\n\t"));)
		*at = ' ';
	printable = text__printable(copy);
	return strlen(copy) == size && strcmp(printable, copy) == 0;
}
