#include "ui/tui/key.h"

#include <ctype.h>

#include "base/text.h"
#include "ui/tui/utf8.h"

/* clang-format off */
/* A key is shown by its first name. */
static const struct {
	const char *name;
	u32 key;
} names[] = {
	{ "Up", PRESS_UP }, { "Down", PRESS_DOWN }, { "Left", PRESS_LEFT }, { "Right", PRESS_RIGHT },
	{ "PgUp", PRESS_PAGE_UP }, { "PageUp", PRESS_PAGE_UP },
	{ "PgDn", PRESS_PAGE_DOWN }, { "PageDown", PRESS_PAGE_DOWN },
	{ "Home", PRESS_HOME }, { "End", PRESS_END },
	{ "Insert", PRESS_INSERT }, { "Delete", PRESS_DELETE }, { "Del", PRESS_DELETE },
	{ "Tab", PRESS_TAB }, { "Shift-Tab", PRESS_SHIFT_TAB }, { "Shift+Tab", PRESS_SHIFT_TAB },
	{ "Enter", PRESS_ENTER }, { "Return", PRESS_ENTER },
	{ "Esc", PRESS_ESCAPE }, { "Escape", PRESS_ESCAPE },
	{ "Backspace", PRESS_BACKSPACE }, { "Space", ' ' }, { "Comma", ',' }, { "Hash", '#' },
	{ "F1", PRESS_F1 }, { "F2", PRESS_F1 + 1 }, { "F3", PRESS_F1 + 2 }, { "F4", PRESS_F1 + 3 },
	{ "F5", PRESS_F1 + 4 }, { "F6", PRESS_F1 + 5 }, { "F7", PRESS_F1 + 6 },
	{ "F8", PRESS_F1 + 7 }, { "F9", PRESS_F1 + 8 }, { "F10", PRESS_F1 + 9 },
	{ "F11", PRESS_F1 + 10 }, { "F12", PRESS_F1 + 11 },
};
/* clang-format on */

static const char *const control_prefixes[] = { "Ctrl-", "Ctrl+", "C-", "^" };

u32 key__of_character(u32 code)
{
	return code == '\n' ? PRESS_ENTER : code == '\b' ? PRESS_BACKSPACE : code;
}

u32 key__parse(const char *name)
{
	AUTO_FREE char *printable = text__printable(name);
	const char *rest = printable;
	u32 first = *rest ? utf8__take(&rest) : 0;

	if (!*rest)
		return first;
	array_for_each(known, names) {
		if (strcasecmp(name, known->name) == 0)
			return known->key;
	}
	array_for_each(prefix, control_prefixes) {
		size_t length = strlen(*prefix);

		if (strncasecmp(name, *prefix, length) == 0 && isalpha((u8)name[length]) &&
		    !name[length + 1])
			return key__of_character(CONTROL(name[length]));
	}
	return PRESS_NOTHING;
}

const char *key__suggest(const char *name)
{
	struct suggestion suggestion = { .typed = name };

	array_for_each(known, names)
		suggestion__offer(&suggestion, known->name);
	return suggestion.best;
}

void key__name(u32 key, char name[KEY_NAME_BYTES])
{
	array_for_each(known, names) {
		if (known->key == key) {
			snprintf(name, KEY_NAME_BYTES, "%s", known->name);
			return;
		}
	}
	if (key < ' ')
		snprintf(name, KEY_NAME_BYTES, "Ctrl-%c", (char)('@' + key));
	else
		utf8__spell(key, name);
}

bool key__is_text(u32 key)
{
	return key >= ' ' && key != PRESS_BACKSPACE && key < PRESS_UP;
}
