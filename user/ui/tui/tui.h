/* The panes of the browser, and what they share. Nothing here waits: a main loop drives it. */
#pragma once

#include "ui/tui/bindings.h"
#include "ui/tui/browser.h"
#include "ui/tui/draw.h"

struct tui;

/* A view, or a window over one: the first member of its own struct. */
struct pane {
	const struct pane_type *type;
};

/* What the status line offers while it has no message: "a annotate". */
struct hint {
	enum action action;
	const char *label;
};

struct pane_type {
	enum scope scope;
	bool floats;		  /* the pane under it is drawn first */
	const struct hint *hints; /* up to one with ACTION_NONE */
	/* All but the status line. A frame may be skipped between two actions. */
	void (*draw)(struct pane *pane, struct tui *tui);
	/* False for an action that it leaves to tui__press(). */
	bool (*act)(struct pane *pane, struct tui *tui, enum action action);
	/* Instead of `act`, for a pane that takes keys as they are, and draws the status line. */
	void (*press)(struct pane *pane, struct tui *tui, u32 key);
	/* Optional: the profile's rows have changed. Panes that are covered are told too. */
	void (*refresh)(struct pane *pane, struct tui *tui);
	/* Optional, for the view in front: a few milliseconds of its work. False if it has none. */
	bool (*work)(struct pane *pane, struct tui *tui);
	/* Optional: whether an action has to wait for more of that work. */
	bool (*defers)(struct pane *pane, struct tui *tui, enum action action);
	void (*free)(struct pane *pane);
};

struct tui {
	const struct browse_options *options;
	struct terminal *terminal;
	struct keymap keymap;
	VEC(struct pane *) panes;     /* the last is in front; with none, the browser is done */
	VEC(struct pane *) left;      /* freed once the key that closed them has been handled */
	struct listing_style listing; /* of every annotate view */
	char search[256];	      /* the annotate view's last */
	bool searches_back;
	char message[512]; /* until the next key */
	const char *state; /* optional, at the end of the status line: "paused" */
	vec_u32 typed;	   /* keys that the main loop has yet to hand on */
	struct busy *busy; /* see busy.h */
};

/* Reads the key bindings, then takes the terminal. Close it even if this fails. */
bool tui__open(struct tui *tui, const struct browse_options *options, struct error *error);
void tui__close(struct tui *tui);

/* The front one of the panes that do not float. There must be a pane. */
struct pane *tui__view(const struct tui *tui);
/* Takes a pane, and puts it in front. */
void tui__push(struct tui *tui, struct pane *pane);
/* Closes the pane in front, or all. A pane may close itself, and go on to the end of its action. */
void tui__pop(struct tui *tui);
void tui__quit(struct tui *tui);
PRINTF_LIKE(2) void tui__say(struct tui *tui, const char *format, ...);

/*
 * Gives a key to the pane in front. Of what that leaves, back closes it, and help, redraw and quit
 * are done here. Any other action is returned, for the main loop; else ACTION_NONE.
 */
enum action tui__press(struct tui *tui, u32 key);
/* Tells each pane that the profile's rows have changed, from the back to the front. */
void tui__refresh(struct tui *tui);
void tui__draw(struct tui *tui);
/* Shows a message at once, before something slow. It does not draw the panes again. */
void tui__say_busy(struct tui *tui, const char *message);
