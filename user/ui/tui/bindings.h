/* The one table of key bindings. Key presses, the help window and the hints all read it. */
#pragma once

#include "base/error.h"
#include "ui/tui/key.h"

#define MAX_BOUND_KEYS 8

/* A view has the keys of its own scope, and those of SCOPE_ALL. */
enum scope {
	SCOPE_ALL,
	SCOPE_HIST,
	SCOPE_ANNOTATE,
	SCOPES,
};

enum action {
	ACTION_NONE,

	ACTION_UP,
	ACTION_DOWN,
	ACTION_PAGE_UP,
	ACTION_PAGE_DOWN,
	ACTION_FIRST,
	ACTION_LAST,
	ACTION_SCROLL_LEFT,
	ACTION_SCROLL_RIGHT,
	ACTION_OPEN, /* in the hist view, annotate; in the annotate view, follow; in a menu, choose
		      */
	ACTION_BACK,
	ACTION_DETAILS,
	ACTION_PAUSE,
	ACTION_SAVE,
	ACTION_REDRAW,
	ACTION_HELP,
	ACTION_QUIT,

	ACTION_ANNOTATE,
	ACTION_EXPAND,
	ACTION_COLLAPSE,
	ACTION_MENU,
	ACTION_SORT,
	ACTION_FILTER,
	ACTION_ZOOM_PROCESS,
	ACTION_ZOOM_CONTAINER,
	ACTION_ZOOM_OBJECT,
	ACTION_ZOOM_VARIABLE,
	ACTION_EVENTS,
	ACTION_NEXT_EVENT,
	ACTION_PREVIOUS_EVENT,

	ACTION_NEXT_HOT,
	ACTION_PREVIOUS_HOT,
	ACTION_SEARCH,
	ACTION_SEARCH_BACK,
	ACTION_NEXT_MATCH,
	ACTION_PREVIOUS_MATCH,
	ACTION_ADDRESSES,
	ACTION_SOURCE,
	ACTION_MEASURE,

	ACTIONS,
};

struct binding {
	enum scope scope;
	const char *name;
	const char *keys; /* the defaults, as the user's file would spell them */
	const char *help;
};

extern const struct binding bindings[ACTIONS];

/* The keys in force. */
struct keymap {
	u32 keys[ACTIONS][MAX_BOUND_KEYS]; /* 0 after the last */
};

/* Whether some view has both actions, so that they cannot share a key. */
bool actions__meet(enum action a, enum action b);

void keymap__set_defaults(struct keymap *keymap);
/* The defaults, overridden by the user's file if there is one. */
bool keymap__load(struct keymap *keymap, struct error *error);
enum action keymap__action(const struct keymap *keymap, enum scope scope, u32 key);
/* The name of an action's first key. False if it has none. */
bool keymap__name(const struct keymap *keymap, enum action action, char name[KEY_NAME_BYTES]);
