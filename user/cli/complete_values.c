/* Completion: the values of an option, by the placeholder that the table gives them. */
#include <dirent.h>

#include "base/text.h"
#include "cli/complete.h"
#include "collect/sources.h"
#include "export/script.h"
#include "host/container_search.h"
#include "host/process.h"

/* The option itself judges which values this command takes. */
static void offer_if_taken(const struct completion *completion, const struct option_entry *entry,
			   const char *value, const char *description)
{
	CLEANUP(options__free)
	struct options trial = { .command = completion->subcommand->command };
	struct error error;

	if (entry->apply(&trial, value, &error))
		completion__offer(completion, value, description);
}

static void offer_columns(const struct completion *completion, const struct option_entry *entry)
{
	const struct script_field *field;
	const struct column *column;

	for (size_t i = 0; (column = columns__at(i)); i++)
		offer_if_taken(completion, entry, column->name, column->help);
	for (size_t i = 0; (field = script_fields__at(i)); i++) {
		if (!columns__named(field->name))
			offer_if_taken(completion, entry, field->name, field->help);
	}
}

static void offer_sources(const struct completion *completion,
			  const struct option_entry *entry UNUSED)
{
	for (enum source_id id = 0; id < SOURCE_COUNT; id++)
		completion__offer(completion, sources__at(id)->name, sources__at(id)->summary);
}

static bool has_form(const struct format *format, enum command_id command)
{
	if (command == COMMAND_ANNOTATE)
		return format->write_annotations || format->write_page;
	if (command == COMMAND_SHARING)
		return format->write_sharing || format->write_page;
	if (command == COMMAND_DIFF)
		return format->write_diff;
	return command != COMMAND_SCRIPT || script_formats__named(format->name);
}

static void offer_formats(const struct completion *completion,
			  const struct option_entry *entry UNUSED)
{
	const struct format *format;

	for (size_t i = 0; (format = formats__at(i)); i++) {
		if (format__is_text(format) || has_form(format, completion->subcommand->command))
			completion__offer(completion, format->name, "");
	}
}

/* For an option whose help lists its values: "auto, always or never". */
static void offer_from_help(const struct completion *completion, const struct option_entry *entry)
{
	AUTO_FREE char *help = alloc__string(entry->help);

	for (char *rest = help, *word; (word = strsep(&rest, " ,"));)
		offer_if_taken(completion, entry, word, "");
}

static void offer_task(const struct completion *completion, u32 id)
{
	struct task_status status;
	char text[16];

	snprintf(text, sizeof(text), "%u", id);
	if (text__starts_with(text, completion->typed) && process__status(id, &status) &&
	    status.pid != (u32)getpid())
		completion__offer(completion, text, status.comm);
}

static void offer_tasks(const struct completion *completion, const struct option_entry *entry)
{
	DIR *proc = opendir("/proc");
	const struct dirent *file;

	if (!proc)
		return;
	while ((file = readdir(proc))) {
		u32 pid = strtoul(file->d_name, NULL, 10);
		AUTO_VEC vec_u32 ids = {};

		if (pid && strcmp(entry->argument, "TID") == 0)
			process__threads(pid, &ids);
		else if (pid)
			vec_push(&ids, pid);
		vec_for_each(id, &ids)
			offer_task(completion, *id);
	}
	closedir(proc);
}

static void offer_containers(const struct completion *completion,
			     const struct option_entry *entry UNUSED)
{
	CLEANUP(hierarchies__free) struct hierarchies hierarchies = {};
	CLEANUP(vec_string__free) vec_string names = {};

	hierarchies__read(&hierarchies);
	hierarchies__find_mounts(&hierarchies);
	container_search__names(&hierarchies, &names);
	vec_for_each(name, &names)
		completion__offer(completion, *name, "");
}

static const struct value_kind {
	const char *placeholder; /* or the option's name */
	const char *kind;
	void (*offer)(const struct completion *completion, const struct option_entry *entry);
} value_kinds[] = {
	{ "FILE", "files", NULL },
	{ "DIR", "directories", NULL },
	{ "PATH", "directories", NULL },
	{ "PID[,PID]", "list", offer_tasks },
	{ "TID", "words", offer_tasks },
	{ "NAME_OR_ID", "words", offer_containers },
	{ "containers", "list", offer_containers },
	{ "SOURCE[,SOURCE]", "list", offer_sources },
	{ "[+]KEYS", "list", offer_columns },
	{ "[+]FIELDS", "list", offer_columns },
	{ "FORMAT", "words", offer_formats },
	{ "WHEN", "words", offer_from_help },
	{ "disassembler-style", "words", offer_from_help },
};

void completion__value(struct completion *completion, const struct option_entry *entry)
{
	array_for_each(value, value_kinds) {
		if (strcmp(value->placeholder, entry->argument) != 0 &&
		    strcmp(value->placeholder, entry->name) != 0)
			continue;
		if (strcmp(value->kind, "list") == 0) {
			const char *comma = strrchr(completion->typed, ',');

			completion->typed =
				comma ? comma + 1 : completion->typed + (*completion->typed == '+');
		}
		completion__begin(completion, value->kind);
		if (value->offer)
			value->offer(completion, entry);
		return;
	}
	completion__begin(completion, "words");
}
