/* The user's key bindings: lines of "ACTION = KEY...". See docs/browser.md. */
#include <fcntl.h>
#include <limits.h>

#include "base/settings_file.h"
#include "base/text.h"
#include "ui/tui/bindings.h"

#define BLANKS " \t"

struct reader {
	struct keymap *keymap;
	size_t line;
	size_t bound_at[ACTIONS]; /* the line that set an action's keys, or 0 */
};

static bool find_action(char *name, enum action *found, struct error *error)
{
	struct suggestion suggestion = { .typed = name };

	for (char *underscore = name; (underscore = strchr(underscore, '_'));)
		*underscore = '-';
	for (*found = ACTION_NONE + 1; *found < ACTIONS; ++*found) {
		if (strcasecmp(name, bindings[*found].name) == 0)
			return true;
		suggestion__offer(&suggestion, bindings[*found].name);
	}
	if (suggestion.best)
		return fail(error, "unknown action '%.60s'; did you mean '%s'?", name,
			    suggestion.best);
	return fail(error,
		    "unknown action '%.60s' (the browser's help lists them; a line reads "
		    "like 'quit = q')",
		    name);
}

static bool find_key(const char *name, u32 *key, struct error *error)
{
	*key = key__parse(name);
	if (*key == CONTROL('C') || *key == CONTROL('Z') || *key == CONTROL('S') ||
	    *key == CONTROL('Q'))
		return fail(error, "the terminal keeps %s for itself; choose another key", name);
	if (*key)
		return true;
	if (key__suggest(name))
		return fail(error, "unknown key '%.60s'; did you mean '%s'?", name,
			    key__suggest(name));
	return fail(error,
		    "unknown key '%.60s' (a key is one character, or a name such as Enter, "
		    "F2 or Ctrl-X)",
		    name);
}

/* Takes a key from the actions that have it by default. */
static bool claim_key(struct reader *reader, enum action action, u32 key, struct error *error)
{
	for (enum action other = ACTION_NONE + 1; other < ACTIONS; other++) {
		u32 *keys = reader->keymap->keys[other];
		char name[KEY_NAME_BYTES];
		size_t at = 0;

		while (at < MAX_BOUND_KEYS && keys[at] != key)
			at++;
		if (at == MAX_BOUND_KEYS || !actions__meet(action, other))
			continue;
		key__name(key, name);
		if (other != action && reader->bound_at[other])
			return fail(error,
				    "line %zu already gives the key '%s' to '%s'; choose "
				    "another",
				    reader->bound_at[other], name, bindings[other].name);
		memmove(keys + at, keys + at + 1, (MAX_BOUND_KEYS - at - 1) * sizeof(*keys));
		keys[MAX_BOUND_KEYS - 1] = PRESS_NOTHING;
	}
	return true;
}

static bool add_key(struct reader *reader, enum action action, const char *name,
		    struct error *error)
{
	u32 key;

	if (!find_key(name, &key, error) || !claim_key(reader, action, key, error))
		return false;
	array_for_each(place, reader->keymap->keys[action]) {
		if (!*place) {
			*place = key;
			return true;
		}
	}
	return fail(error, "'%s' can have at most %d keys", bindings[action].name, MAX_BOUND_KEYS);
}

static bool read_keys(struct reader *reader, enum action action, char *list, struct error *error)
{
	char *rest = NULL, *name = strtok_r(list, BLANKS ",", &rest);

	if (reader->bound_at[action])
		return fail(error, "line %zu already sets '%s'; put all its keys on one line",
			    reader->bound_at[action], bindings[action].name);
	if (!name)
		return fail(error,
			    "no key for '%s' (write None to unbind it, Hash for # and Comma "
			    "for ,)",
			    bindings[action].name);
	reader->bound_at[action] = reader->line;
	memset(reader->keymap->keys[action], 0, sizeof(reader->keymap->keys[action]));
	for (; name; name = strtok_r(NULL, BLANKS ",", &rest)) {
		if (strcasecmp(name, "None") != 0 && !add_key(reader, action, name, error))
			return false;
	}
	return true;
}

static bool read_line(void *context, size_t number, char *line, struct error *error)
{
	struct reader *reader = context;
	enum action action;
	char *name_end, *equals;

	reader->line = number;
	*strchrnul(line, '#') = '\0';
	line += strspn(line, BLANKS);
	if (!*line)
		return true;
	name_end = line + strcspn(line, BLANKS "=");
	equals = name_end + strspn(name_end, BLANKS);
	if (*equals != '=' || name_end == line)
		return fail(error,
			    "expected 'ACTION = KEY...', such as 'quit = q', but found "
			    "'%.60s'",
			    line);
	*name_end = '\0';
	return find_action(line, &action, error) && read_keys(reader, action, equals + 1, error);
}

/* By the XDG specification, a relative path counts as none. */
static bool find_file(char path[PATH_MAX])
{
	const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");

	if (config && *config == '/')
		return snprintf(path, PATH_MAX, "%s/memtrace/keys", config) < PATH_MAX;
	return home && snprintf(path, PATH_MAX, "%s/.config/memtrace/keys", home) < PATH_MAX;
}

bool keymap__load(struct keymap *keymap, struct error *error)
{
	AUTO_FREE char *text = NULL;
	char path[PATH_MAX];

	keymap__set_defaults(keymap);
	/* After su, HOME may be a folder that we cannot look into. */
	if (!find_file(path) || faccessat(AT_FDCWD, path, F_OK, AT_EACCESS) != 0)
		return true;
	text = settings_file__read(path, "key bindings", error);
	return text && settings_file__parse(path, text, read_line,
					    &(struct reader){ .keymap = keymap }, error);
}
