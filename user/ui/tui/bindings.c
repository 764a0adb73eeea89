#include "ui/tui/bindings.h"

/* clang-format off */
const struct binding bindings[ACTIONS] = {
	[ACTION_UP] = { SCOPE_ALL, "up", "Up k", "Move up" },
	[ACTION_DOWN] = { SCOPE_ALL, "down", "Down j", "Move down" },
	[ACTION_PAGE_UP] = { SCOPE_ALL, "page-up", "PgUp Ctrl-B", "Move up a page" },
	[ACTION_PAGE_DOWN] = { SCOPE_ALL, "page-down", "PgDn Ctrl-F", "Move down a page" },
	[ACTION_FIRST] = { SCOPE_ALL, "first", "Home g", "Go to the first line" },
	[ACTION_LAST] = { SCOPE_ALL, "last", "End G", "Go to the last line" },
	[ACTION_SCROLL_LEFT] = { SCOPE_ALL, "scroll-left", "<", "Scroll left" },
	[ACTION_SCROLL_RIGHT] = { SCOPE_ALL, "scroll-right", ">", "Scroll right" },
	[ACTION_OPEN] = { SCOPE_ALL, "open", "Enter Right",
			  "Annotate a row; follow a jump or call" },
	[ACTION_BACK] = { SCOPE_ALL, "back", "Left Esc", "Go back, or zoom out" },
	[ACTION_DETAILS] = { SCOPE_ALL, "details", "i", "Show the line's details, and notes" },
	[ACTION_PAUSE] = { SCOPE_ALL, "pause", "p Space", "In top: pause or resume" },
	[ACTION_SAVE] = { SCOPE_ALL, "save", "w", "In top: save the profile as a store" },
	[ACTION_REDRAW] = { SCOPE_ALL, "redraw", "Ctrl-L", "Draw the screen again" },
	[ACTION_HELP] = { SCOPE_ALL, "help", "h F1", "Show the keys" },
	[ACTION_QUIT] = { SCOPE_ALL, "quit", "q", "Quit, or close a window" },

	[ACTION_ANNOTATE] = { SCOPE_HIST, "annotate", "a", "Annotate the row's function" },
	[ACTION_EXPAND] = { SCOPE_HIST, "expand", "+ c", "Show the callers of a row or caller" },
	[ACTION_COLLAPSE] = { SCOPE_HIST, "collapse", "-", "Hide them again" },
	[ACTION_MENU] = { SCOPE_HIST, "menu", "m", "Show what can be done with the row" },
	[ACTION_SORT] = { SCOPE_HIST, "sort", "s", "Change the sort keys" },
	[ACTION_FILTER] = { SCOPE_HIST, "filter", "/", "Filter the rows by text" },
	[ACTION_ZOOM_PROCESS] = { SCOPE_HIST, "zoom-process", "P", "Zoom into the row's process" },
	[ACTION_ZOOM_CONTAINER] = { SCOPE_HIST, "zoom-container", "C",
				    "Zoom into the row's container" },
	[ACTION_ZOOM_OBJECT] = { SCOPE_HIST, "zoom-object", "d", "Zoom into the row's object" },
	[ACTION_ZOOM_VARIABLE] = { SCOPE_HIST, "zoom-variable", "v",
				   "Zoom into the row's variable" },
	[ACTION_EVENTS] = { SCOPE_HIST, "events", "e", "Choose an event" },
	[ACTION_NEXT_EVENT] = { SCOPE_HIST, "next-event", "Tab", "Show the next event" },
	[ACTION_PREVIOUS_EVENT] = { SCOPE_HIST, "previous-event", "Shift-Tab",
				    "Show the previous event" },

	[ACTION_NEXT_HOT] = { SCOPE_ANNOTATE, "next-hot", "Tab", "Go to the next hot line" },
	[ACTION_PREVIOUS_HOT] = { SCOPE_ANNOTATE, "previous-hot", "Shift-Tab",
				  "Go to the previous hot line" },
	[ACTION_SEARCH] = { SCOPE_ANNOTATE, "search", "/", "Search forwards" },
	[ACTION_SEARCH_BACK] = { SCOPE_ANNOTATE, "search-back", "?", "Search backwards" },
	[ACTION_NEXT_MATCH] = { SCOPE_ANNOTATE, "next-match", "n", "Repeat the search" },
	[ACTION_PREVIOUS_MATCH] = { SCOPE_ANNOTATE, "previous-match", "N",
				    "Repeat the search the other way" },
	[ACTION_ADDRESSES] = { SCOPE_ANNOTATE, "addresses", "o", "Show full addresses or offsets" },
	[ACTION_SOURCE] = { SCOPE_ANNOTATE, "source", "s", "Show or hide the source" },
	[ACTION_MEASURE] = { SCOPE_ANNOTATE, "measure", "t", "Show percent, samples or period" },
};
/* clang-format on */

bool actions__meet(enum action a, enum action b)
{
	return bindings[a].scope == bindings[b].scope || bindings[a].scope == SCOPE_ALL ||
	       bindings[b].scope == SCOPE_ALL;
}

void keymap__set_defaults(struct keymap *keymap)
{
	*keymap = (struct keymap){};
	for (enum action action = ACTION_NONE + 1; action < ACTIONS; action++) {
		AUTO_FREE char *names = alloc__string(bindings[action].keys);
		char *rest = names;

		for (size_t i = 0; rest && i < MAX_BOUND_KEYS; i++)
			keymap->keys[action][i] = key__parse(strsep(&rest, " "));
	}
}

enum action keymap__action(const struct keymap *keymap, enum scope scope, u32 key)
{
	for (enum action action = ACTION_NONE + 1; key && action < ACTIONS; action++) {
		if (bindings[action].scope != scope && bindings[action].scope != SCOPE_ALL)
			continue;
		array_for_each(bound, keymap->keys[action]) {
			if (*bound == key)
				return action;
		}
	}
	return ACTION_NONE;
}

bool keymap__name(const struct keymap *keymap, enum action action, char name[KEY_NAME_BYTES])
{
	if (!keymap->keys[action][0])
		return false;
	key__name(keymap->keys[action][0], name);
	return true;
}
