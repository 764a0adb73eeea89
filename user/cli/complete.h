/*
 * `memtrace complete WORD...` answers the scripts in packaging/completion. The words are
 * those after "memtrace", up to the cursor. The first line of the answer is one of
 *
 *	KIND N		N characters of the last word stay, and the rest is to become one of the
 *			lines that follow, each a candidate, a tab and a description
 *	command N	the words from the Nth on are another command's
 *
 * KIND is "words"; "list", after which a comma may follow; or "files" or "directories", which the
 * shell finds itself.
 */
#pragma once

#include "cli/help.h"

struct completion {
	const struct subcommand *subcommand;
	const char *word;  /* the last one */
	const char *typed; /* the end of it, which is being completed */
};

void completion__begin(const struct completion *completion, const char *kind);
/* Prints it, if it starts with what is typed. */
void completion__offer(const struct completion *completion, const char *candidate,
		       const char *description);
/* The whole answer, for the value of an option. */
void completion__value(struct completion *completion, const struct option_entry *entry);
