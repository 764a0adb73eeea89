#include "daemon/settings.h"

#include "base/settings_file.h"
#include "base/text.h"
#include "collect/plan.h"

#define BLANKS " \t"

struct reader {
	const struct options *command_line;
	struct options *options;
	struct options overridden; /* takes the lines that the command line overrides */
};

static bool is_for_file(const struct option_entry *entry)
{
	return (option__commands(entry) & COMMAND_DAEMON) && strcmp(entry->name, "config") != 0 &&
	       (entry->argument || entry->group != GROUP_GENERAL);
}

static const struct option_entry *find_option(char *name, struct error *error)
{
	struct suggestion suggestion = { .typed = name };
	const struct option_entry *entry;

	for (char *underscore = name; (underscore = strchr(underscore, '_'));)
		*underscore = '-';
	for (size_t i = 0; (entry = options__at(i)); i++) {
		if (!is_for_file(entry))
			continue;
		if (strcasecmp(name, entry->name) == 0)
			return entry;
		suggestion__offer(&suggestion, entry->name);
	}
	if (suggestion.best)
		error__set(error, false, "unknown setting '%.60s'; did you mean '%s'?", name,
			   suggestion.best);
	else
		error__set(error, false,
			   "unknown setting '%.60s' (a line reads like 'interval = 1m'; memtrace "
			   "daemon --help has the names)",
			   name);
	return NULL;
}

static bool sets_rate(const struct option_entry *entry)
{
	return strcmp(entry->name, "freq") == 0 || strcmp(entry->name, "count") == 0;
}

static bool is_overridden(const struct options *command_line, const struct option_entry *entry)
{
	if (entry->group == GROUP_TARGET)
		return command_line->capture.target != TARGET_NONE;
	vec_for_each(given, &command_line->given) {
		if (given->entry == entry || (sets_rate(given->entry) && sets_rate(entry)))
			return true;
	}
	return false;
}

/* A comment starts at a # that follows a blank, since a URL or a path may hold one. */
static void cut_comment(char *text)
{
	char *end = text;

	while (*end && !(*end == '#' && (end == text || strchr(BLANKS, end[-1]))))
		end++;
	while (end > text && strchr(BLANKS, end[-1]))
		end--;
	*end = '\0';
}

/* Without its quotes and any comment, or NULL. */
static char *value_in(char *text, struct error *error)
{
	char *closing;

	text += strspn(text, BLANKS);
	if (*text != '"' && *text != '\'') {
		cut_comment(text);
		return text;
	}
	closing = strchr(text + 1, *text);
	if (closing)
		cut_comment(closing + 1);
	if (!closing || closing[1]) {
		error__set(error, false, "the value must end at its closing %c", *text);
		return NULL;
	}
	*closing = '\0';
	return text + 1;
}

static bool is_one_of(const char *value, const char *const words[4])
{
	for (int i = 0; i < 4; i++) {
		if (strcasecmp(value, words[i]) == 0)
			return true;
	}
	return false;
}

static bool apply(struct options *options, const struct option_entry *entry, const char *value,
		  struct error *error)
{
	vec_push(&options->given, (struct given_option){ entry, value });
	return entry->apply(options, value, error);
}

static bool apply_line(struct options *options, const struct option_entry *entry, const char *value,
		       struct error *error)
{
	static const char *const yes[] = { "yes", "true", "on", "1" };
	static const char *const no[] = { "no", "false", "off", "0" };

	if (entry->argument)
		return *value ? apply(options, entry, value, error)
			      : fail(error, "%s needs a value: %s = %s", entry->name, entry->name,
				     entry->argument);
	if (!*value || is_one_of(value, yes))
		return apply(options, entry, NULL, error);
	return is_one_of(value, no) ||
	       fail(error, "%s takes yes or no, not '%.60s'", entry->name, value);
}

static bool read_line(void *context, size_t number UNUSED, char *line, struct error *error)
{
	struct reader *reader = context;
	const struct option_entry *entry;
	char *name_end, *value;

	line += strspn(line, BLANKS);
	if (!*line || *line == '#')
		return true;
	if (text__starts_with(line, "--"))
		line += 2;
	name_end = line + strcspn(line, BLANKS "=:");
	value = name_end + strspn(name_end, BLANKS);
	/* The colon of `listen :9090` is the value's. */
	value += *value == '=' || (*value == ':' && value == name_end);
	value = value_in(value, error);
	*name_end = '\0';
	entry = value ? find_option(line, error) : NULL;
	return entry && apply_line(is_overridden(reader->command_line, entry) ? &reader->overridden
									      : reader->options,
				   entry, value, error);
}

static bool apply_file(struct settings *settings, const struct options *command_line,
		       struct error *error)
{
	const char *path = command_line->daemon.config;
	struct reader reader = { command_line, &settings->options, { .command = COMMAND_DAEMON } };
	bool is_good;

	if (!path)
		return true;
	settings->text = settings_file__read(path, "settings", error);
	is_good = settings->text &&
		  settings_file__parse(path, settings->text, read_line, &reader, error);
	options__free(&reader.overridden);
	return is_good;
}

static bool apply_command_line(struct options *options, const struct options *command_line,
			       struct error *error)
{
	vec_for_each(given, &command_line->given) {
		if (!apply(options, given->entry, given->value, error))
			return false;
	}
	return !command_line->capture.command ||
	       options__set_command(options, command_line->capture.command, error);
}

static bool is_given(const struct options *options, const char *prefix)
{
	vec_for_each(given, &options->given) {
		if (text__starts_with(given->entry->name, prefix))
			return true;
	}
	return false;
}

static bool finish(struct options *options, struct error *error)
{
	struct daemon_options *daemon = &options->daemon;

	daemon->interval = daemon->interval ?: DEFAULT_INTERVAL;
	daemon->retain = daemon->retain ?: DEFAULT_RETAIN;
	daemon->max_size = daemon->max_size ?: DEFAULT_MAX_SIZE;
	if (daemon->budget <= 0)
		daemon->budget = DEFAULT_BUDGET;
	daemon->asks_for_more = daemon->budget > DEFAULT_BUDGET ||
				daemon->max_size > DEFAULT_MAX_SIZE || is_given(options, "freq") ||
				is_given(options, "count");
	options->capture.target = options->capture.target ?: TARGET_CPUS;
	options->capture.continuous = true;
	options->capture.by_tid = true;
	if (!daemon->store)
		return fail_usage(error, "the daemon needs a store: give --store FILE");
	if (daemon->retain < daemon->interval)
		return fail_usage(error, "--retain is shorter than --interval, so it would keep "
					 "nothing (a bare number is seconds; 30d is 30 days)");
	if (daemon->listen.token_file && !daemon->listen.address)
		return fail_usage(error, "--token-file is for --listen: give that too");
	if (!daemon->push.url && is_given(options, "push-"))
		return fail_usage(error, "the options --push-* are for --push URL: give that too");
	return plan__check_options(&options->capture, error);
}

struct settings *settings__load(const struct options *command_line, struct error *error)
{
	struct settings *settings = NEW(struct settings);

	settings->options.command = COMMAND_DAEMON;
	if (!apply_file(settings, command_line, error) ||
	    !apply_command_line(&settings->options, command_line, error) ||
	    !finish(&settings->options, error))
		settings__free(&settings);
	return settings;
}

void settings__free(struct settings **pointer)
{
	struct settings *settings = *pointer;

	if (!settings)
		return;
	options__free(&settings->options);
	free(settings->text);
	free(settings);
	*pointer = NULL;
}

static bool is_fixed(const struct option_entry *entry)
{
	return entry->group != GROUP_DAEMON || strcmp(entry->name, "store") == 0;
}

/* Whether `a` gives the option a value that `b` does not. */
static bool has_more(const struct options *a, const struct options *b,
		     const struct option_entry *entry)
{
	vec_for_each(given, &a->given) {
		bool is_shared = false;

		vec_for_each(other, &b->given)
			is_shared |=
				other->entry == entry && text__same(other->value, given->value);
		if (given->entry == entry && !is_shared)
			return true;
	}
	return false;
}

bool settings__need_restart(const struct settings *old, const struct settings *new,
			    const struct option_entry *entry)
{
	return is_fixed(entry) && (has_more(&old->options, &new->options, entry) ||
				   has_more(&new->options, &old->options, entry));
}
