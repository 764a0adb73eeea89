#include "pipeline/options.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/text.h"
#include "pipeline/options_table.h"

bool options__add_input(struct options *options, const char *path, struct error *error)
{
	vec_push(&options->load.paths, path);
	return *path || fail_usage(error, "a file's path is empty");
}

bool options__set_symbol(struct options *options, const char *symbol, struct error *error)
{
	/* As in `annotate perf.data`, which report would take. */
	if (strpbrk(symbol, "./") && load__is_recording(symbol))
		return options__add_input(options, symbol, error);
	if (options->symbol && options->annotate.by_type)
		return fail_usage(error,
				  "--data-type takes one type, not both '%s' and '%s' (quote a "
				  "name that has blanks; --symbols chooses functions)",
				  options->symbol, symbol);
	if (options->symbol)
		return fail_usage(error,
				  "annotate takes one function, not both '%s' and '%s' (--symbols "
				  "takes a list, and -i a file)",
				  options->symbol, symbol);
	options->symbol = symbol;
	return !text__is_blank(symbol) ||
	       fail_usage(error, "the %s's name is empty",
			  options->annotate.by_type ? "type" : "function");
}

bool options__check_path(const char *path, const char *option, bool is_directory,
			 struct error *error)
{
	struct stat status;

	if (stat(path, &status) != 0 || access(path, is_directory ? X_OK : R_OK) != 0)
		return fail(error, "cannot read %s %s: %s", option, path, strerror(errno));
	return S_ISDIR(status.st_mode) == is_directory ||
	       fail(error, "%s %s is %s directory", option, path, is_directory ? "no" : "a");
}

static bool apply_symfs(struct options *options, const char *value, struct error *error)
{
	options->load.symfs = value;
	return options__check_path(value, "--symfs", true, error);
}

static bool apply_debug_dir(struct options *options, const char *value, struct error *error)
{
	vec_push(&options->load.debug_dirs, value);
	return options__check_path(value, "--debug-dir", true, error);
}

static bool apply_kallsyms(struct options *options, const char *value, struct error *error)
{
	options->load.kallsyms = value;
	return options__check_path(value, "--kallsyms", false, error);
}

static bool apply_help(struct options *options, const char *value UNUSED,
		       struct error *error UNUSED)
{
	return options->help = true;
}

static bool apply_version(struct options *options, const char *value UNUSED,
			  struct error *error UNUSED)
{
	return options->version = true;
}

/* clang-format off */
static const struct option_entry entries[] = {
	{ GROUP_INPUT, 'i', "input", "FILE", "a store, a perf.data, or - (default: " DEFAULT_STORE ")",
	  options__add_input, COMMAND_REPORT | COMMAND_SCRIPT | COMMANDS_THAT_DO_EITHER },
	{ GROUP_INPUT, 0, "symfs", "DIR", "look for a perf.data's binaries under DIR too",
	  apply_symfs, 0 },
	{ GROUP_INPUT, 0, "kallsyms", "FILE", "the symbols of a perf.data's kernel", apply_kallsyms, 0 },

	{ GROUP_GENERAL, 0, "debug-dir", "DIR", "look for debug files there, as in /usr/lib/debug",
	  apply_debug_dir, 0 },
	{ GROUP_GENERAL, 'h', "help", NULL, "show this help", apply_help, 0 },
	{ GROUP_GENERAL, 'V', "version", NULL, "show the version", apply_version, 0 },
};
/* clang-format on */

const struct option_entry *options__at(size_t index)
{
	const struct option_table parts[] = { capture_options_table,
					      view_options_table,
					      callers_options_table,
					      daemon_options_table,
					      listen_options_table,
					      push_options_table,
					      { entries, ARRAY_SIZE(entries) } };

	array_for_each(part, parts) {
		if (index < part->count)
			return &part->entries[index];
		index -= part->count;
	}
	return NULL;
}

u32 option__commands(const struct option_entry *entry)
{
	static const u32 by_group[] = {
		[GROUP_TARGET] = COMMANDS_THAT_SAMPLE,
		[GROUP_CAPTURE] = COMMANDS_THAT_SAMPLE,
		[GROUP_INPUT] = COMMANDS_THAT_LOAD,
		[GROUP_VIEW] = COMMANDS_THAT_GROUP | COMMAND_SCRIPT | COMMANDS_THAT_DO_EITHER,
		[GROUP_ANNOTATE] = COMMANDS_THAT_BROWSE,
		[GROUP_DIFF] = COMMAND_DIFF,
		[GROUP_DAEMON] = COMMAND_DAEMON,
		[GROUP_GENERAL] = UINT32_MAX,
	};

	return entry->commands ?: by_group[entry->group];
}

bool options__shows_source(const struct options *options)
{
	return (view__flags(&options->view) | output__format(&options->output)->flags) &
	       COLUMN_SOURCE;
}

void options__free(struct options *options)
{
	vec_free(&options->capture.ids);
	vec_free(&options->load.paths);
	vec_free(&options->load.debug_dirs);
	vec_free(&options->script_fields);
	vec_free(&options->annotate.source_paths);
	vec_free(&options->daemon.push.labels);
	vec_free(&options->given);
	view__free(&options->view);
}
