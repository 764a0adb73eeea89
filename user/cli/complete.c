/* Completion: what kind of word comes next, and the commands and options that it can be. */
#include "cli/complete.h"

#include "base/text.h"

void completion__begin(const struct completion *completion, const char *kind)
{
	size_t characters = 0;

	for (const char *at = completion->word; at < completion->typed; at++)
		characters += (*at & 0xc0) != 0x80;
	printf("%s %zu\n", kind, characters);
}

void completion__offer(const struct completion *completion, const char *candidate,
		       const char *description)
{
	AUTO_FREE char *name = text__printable(candidate);
	AUTO_FREE char *text = text__printable(description);

	if (text__starts_with(candidate, completion->typed) && strcmp(name, candidate) == 0)
		printf("%s\t%s\n", name, text);
}

/* By its letter, or else by a name that may end in an equals sign. */
static const struct option_entry *find_option(char letter, const char *name)
{
	const struct option_entry *entry;

	for (size_t i = 0; (entry = options__at(i)); i++) {
		if (letter ? entry->letter == letter
			   : text__starts_with(name, entry->name) &&
				     strlen(entry->name) == strcspn(name, "="))
			return entry;
	}
	return NULL;
}

/* The option in a word that takes a value, or NULL. `value` is set if the word holds that too. */
static const struct option_entry *option_in(const char *word, const char **value)
{
	const struct option_entry *entry;

	*value = NULL;
	if (text__starts_with(word, "--")) {
		entry = find_option(0, word + 2);
		if (!entry || !entry->argument)
			return NULL;
		*value = strchr(word, '=') ? strchr(word, '=') + 1 : NULL;
		return *value || !option__has_optional_value(entry) ? entry : NULL;
	}
	for (const char *at = word + 1; *word == '-' && *at; at++) {
		entry = find_option(*at, NULL);
		if (entry && entry->argument) {
			*value = at[1] ? at + 1 : NULL;
			return entry;
		}
	}
	return NULL;
}

static void offer_commands(const struct completion *completion)
{
	const struct subcommand *subcommand;

	for (size_t i = 0; (subcommand = subcommands__at(i)); i++) {
		if (!subcommand__is_public(subcommand))
			continue;
		completion__offer(completion, subcommand->name, subcommand->summary);
		if (subcommand->alias && *completion->typed)
			completion__offer(completion, subcommand->alias, subcommand->summary);
	}
}

static void offer_options(const struct completion *completion)
{
	const struct subcommand *subcommand = completion->subcommand;
	const struct option_entry *entry;
	char name[64];

	/* One that parses its own has them in its line of usage. */
	if (subcommand->run_raw && sscanf(subcommand->arguments, "[%63[-a-z]]", name) == 1)
		completion__offer(completion, name, "");
	for (size_t i = 0; (entry = options__at(i)); i++) {
		if (!help__shows(entry, subcommand->command))
			continue;
		snprintf(name, sizeof(name), "--%s", entry->name);
		completion__offer(completion, name, entry->help);
		if (entry->letter && completion->typed[0] && completion->typed[1])
			completion__offer(completion, (char[]){ '-', entry->letter, 0 },
					  entry->help);
	}
}

static void complete_word(struct completion *completion, bool is_first)
{
	const char *word = completion->word, *value;
	const struct option_entry *entry = option_in(word, &value);

	if (entry && value) {
		completion->typed = value;
		completion__value(completion, entry);
	} else if (*word != '-' && (completion->subcommand->command & COMMANDS_THAT_LOAD)) {
		completion__begin(completion, "files");
	} else {
		completion__begin(completion, "words");
		if (*word != '-' && (is_first || text__same(completion->subcommand->name, "help")))
			offer_commands(completion);
		else
			offer_options(completion);
	}
}

int cli__complete(int argc, char **argv)
{
	const char *last = argc > 1 ? argv[argc - 1] : "";
	const struct subcommand *named = argc > 2 ? subcommands__named(argv[1]) : NULL;
	struct completion completion = { named ?: subcommands__at(0), last, last };
	const struct option_entry *pending = NULL;

	for (int i = 1; i < argc - 1; i++) {
		const char *value = NULL;

		if (!pending && strcmp(argv[i], "--") == 0) {
			if (completion.subcommand->command & COMMANDS_THAT_SAMPLE)
				printf("command %d\n", i + 1);
			else
				completion__begin(&completion, "files");
			return STATUS_OK;
		}
		pending = pending ? NULL : option_in(argv[i], &value);
		if (value)
			pending = NULL;
	}
	if (pending)
		completion__value(&completion, pending);
	else
		complete_word(&completion, argc <= 2);
	return STATUS_OK;
}
