#include "base/text.h"
#include "ui/tui/widgets.h"

#define LINE_BYTES 512

static const char *const scope_names[SCOPES] = {
	[SCOPE_ALL] = "Everywhere",
	[SCOPE_HIST] = "Hist view",
	[SCOPE_ANNOTATE] = "Annotate view",
};

static struct writer keys_of(const struct keymap *keymap, enum action action, char line[LINE_BYTES])
{
	struct writer out = writer__over(line, LINE_BYTES);

	array_for_each(key, keymap->keys[action]) {
		char name[KEY_NAME_BYTES];

		if (!*key)
			break;
		key__name(*key, name);
		writer__add(&out, " %s", name);
	}
	if (!out.length)
		writer__add(&out, " None");
	return out;
}

static void add_scope(const struct keymap *keymap, enum scope scope, vec_string *lines)
{
	char line[LINE_BYTES];
	size_t widest = 0;

	for (enum action action = ACTION_NONE + 1; action < ACTIONS; action++) {
		size_t width = text__width(keys_of(keymap, action, line).buffer);

		widest = MAX(widest, width);
	}
	vec_push(lines, alloc__string(scope_names[scope]));
	for (enum action action = ACTION_NONE + 1; action < ACTIONS; action++) {
		struct writer out = keys_of(keymap, action, line);

		if (bindings[action].scope != scope)
			continue;
		writer__add(&out, "%*s  %s [%s]", (int)(widest - text__width(line)), "",
			    bindings[action].help, bindings[action].name);
		vec_push(lines, alloc__string(line));
	}
	vec_push(lines, alloc__string(""));
}

void help__open(struct tui *tui, enum scope scope)
{
	CLEANUP(vec_string__free) vec_string lines = {};

	if (scope != SCOPE_ALL)
		add_scope(&tui->keymap, scope, &lines);
	add_scope(&tui->keymap, SCOPE_ALL, &lines);
	vec_push(&lines, alloc__string("Ctrl-C always quits. To change keys, put lines such as"));
	vec_push(&lines, alloc__string("'quit = q F10' in $XDG_CONFIG_HOME/memtrace/keys."));
	pager__open(tui, "Help", &lines);
}
