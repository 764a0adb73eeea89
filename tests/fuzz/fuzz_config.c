/*
 * What people type. It is only parsed. The parts are:
 *
 *     words     a command line, one word on each line
 *     settings  the daemon's file, for a command line of `daemon`
 *     keys      the browser's file
 *     secret    the file of a token or password
 *     values    lines for the parsers of single values
 */
#include "commands.h"
#include "parts.h"

#include "daemon/secret.h"
#include "daemon/settings.h"
#include "host/cpus.h"
#include "pipeline/options_listen.h"
#include "ui/tui/bindings.h"

#define NOW (1800000000 * NS_PER_SECOND)
/* One with summer time, that needs no file. */
#define ZONE "CET-1CEST,M3.5.0,M10.5.0/3"

static const char *file_of(const struct part *part, const char *name)
{
	return fuzz__scratch_file(name, (const u8 *)part->text, part->size);
}

static bool load_settings(struct options *command_line, const struct part *file,
			  struct error *error)
{
	CLEANUP(settings__free) struct settings *settings = NULL;
	const struct daemon_options *daemon;
	const struct option_entry *entry;

	command_line->daemon.config = file ? file_of(file, "settings") : NULL;
	settings = settings__load(command_line, error);
	if (!settings)
		return false;
	daemon = &settings->options.daemon;
	CHECK(daemon->store && daemon->interval && daemon->retain >= daemon->interval);
	CHECK(daemon->budget > 0 && daemon->budget <= 100);
	CHECK(!command_line->daemon.store || daemon->store == command_line->daemon.store);
	for (size_t i = 0; (entry = options__at(i)); i++)
		CHECK(!settings__need_restart(settings, settings, entry));
	return true;
}

static bool parse_words(const struct part *part, const struct parts *parts, struct error *error)
{
	CLEANUP(vec_string__free) vec_string words = lines_of(part->text);
	CLEANUP(options__free) struct options options = {};
	const struct part *file = NULL;

	if (!words.len)
		return fail(error, "no words");
	if (!commands__parse(&words, &options, error))
		return false;
	CHECK(options.load.range.since < wall_range__end(options.load.range) ||
	      !(options.command & COMMANDS_THAT_LOAD) || options.capture.target);
	CHECK(options.view.percent_limit >= 0 && options.view.percent_limit <= 100);
	CHECK(__builtin_isfinite(options.diff.fail_above + options.diff.min_effect));
	parts_for_each(other, parts) file = part__is(other, "settings") ? other : file;
	return options.command != COMMAND_DAEMON || load_settings(&options, file, error);
}

/* Each key leads to its own action, and its name reads back as that key. */
static bool load_keys(const struct part *part, struct error *error)
{
	struct keymap keymap;

	file_of(part, "memtrace/keys");
	if (!keymap__load(&keymap, error))
		return false;
	for (enum action action = ACTION_NONE + 1; action < ACTIONS; action++) {
		array_for_each(key, keymap.keys[action]) {
			char name[KEY_NAME_BYTES];

			if (!*key)
				break;
			key__name(*key, name);
			CHECK(is_printable(name, strlen(name)) && key__parse(name) == *key);
			CHECK(keymap__action(&keymap, bindings[action].scope, *key) == action);
		}
	}
	return true;
}

static bool read_secret(const struct part *part, struct error *error)
{
	CLEANUP(secret__free) char *secret = secret__read(file_of(part, "secret"), "--x", error);

	if (!secret)
		return false;
	CHECK(*secret && !strpbrk(secret, "\r\n") && secret__matches(secret, secret));
	CHECK(!secret__matches(secret, secret + 1));
	return true;
}

/* What is printed for a value reads back as that value. */
static bool parse_value(const char *text)
{
	AUTO_VEC vec_u32 cpus = {};
	union endpoint endpoint, again;
	struct wall_range range;
	struct error error;
	u64 number, back;
	int taken = 0;
	double percent;

	if (moment__parse(text, NOW, "--x", &number, &error) && ++taken) {
		CHECK(number && number <= INT64_MAX);
		CHECK(moment__parse(moment__iso(number).text, NOW, "--x", &back, &error));
		CHECK(back == number);
	}
	if (wall_range__parse(text, NOW, "--x", &range, &error) && ++taken)
		CHECK(range.since < wall_range__end(range) && *wall_range__text(range).text);
	if (endpoint__parse(text, &endpoint, &error) && ++taken) {
		CHECK(endpoint__parse(endpoint__text(&endpoint).text, &again, &error));
		CHECK(memcmp(&endpoint.v6, &again.v6, sizeof(again.v6)) == 0);
	}
	if (units__parse_duration(text, &number) && ++taken)
		CHECK(number && number <= INT64_MAX && *duration__text(number).text);
	if (units__parse_size(text, &number) && ++taken)
		CHECK(*units__bytes(number).text);
	if (units__parse_percent(text, &percent) && ++taken)
		CHECK(percent >= 0 && __builtin_isfinite(percent));
	if (cpus__parse(text, &cpus) && ++taken)
		CHECK(cpus.len && cpus.items[cpus.len - 1] < MAX_CPUS);
	return taken;
}

static bool parse_values(const struct part *part, struct error *error)
{
	CLEANUP(vec_string__free) vec_string lines = lines_of(part->text);
	bool all = true;

	vec_for_each(line, &lines)
		all &= parse_value(*line);
	return all || fail(error, "no value");
}

static bool parse_part(const struct part *part, const struct parts *parts, struct error *error)
{
	if (part__is(part, "words"))
		return parse_words(part, parts, error);
	if (part__is(part, "keys"))
		return load_keys(part, error);
	if (part__is(part, "secret"))
		return read_secret(part, error);
	return !part__is(part, "values") || parse_values(part, error);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO_PARTS parts = parts__of(data, size);
	static bool is_set_up;

	if (!is_set_up)
		CHECK(setenv("TZ", ZONE, 1) == 0 &&
		      setenv("XDG_CONFIG_HOME", fuzz__scratch(), 1) == 0);
	is_set_up = true;
	fuzz__accepted = parts.len;
	parts_for_each(part, &parts)
	{
		struct error error = {};

		if (!parse_part(part, &parts, &error))
			fuzz__accepted = !cli__fail(&error);
	}
	return 0;
}
