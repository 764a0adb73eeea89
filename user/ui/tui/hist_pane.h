/* The hist view. Each zoom is a pane of its own, so going back finds all as it was left. */
#pragma once

#include "hist/roster.h"
#include "ui/tui/call_tree.h"
#include "ui/tui/scroll.h"
#include "ui/tui/tui.h"

/* A copy of a row, by which its entry is found again in another roster. */
struct mark {
	bool is_set, has_data;
	struct code_row code;
	struct data_row data;
	size_t from;  /* the rank that it had */
	size_t depth; /* its row on the screen */
	bool located;
	size_t rank; /* in the coming roster, if located; NO_RANK if it is not there */
};

/* An item of the menu that is open. It holds no row, because a feed changes those meanwhile. */
struct choice {
	enum action action;
	bool has_subject; /* if not, it does what the action's key does */
	struct function function;
	struct identity identity; /* of a zoom, and likewise the name */
	char *name;
};

struct hist_pane {
	struct pane pane;
	struct view view;
	size_t event;
	char *zoom_names[ZOOM_KINDS];
	char *opening_text; /* the text filter that it began with */

	struct roster *shown;  /* NULL until the first is ready */
	struct roster *coming; /* while a feed's refresh is worked in, both are there */
	bool stale;	       /* there was a refresh since the last was begun */
	u32 sourced;	       /* the locations that have had their source lines looked for */
	u32 typed;	       /* likewise, their types */
	struct mark mark;
	/* The profile's frames at the last refresh, to tell when a feed numbers them anew. */
	u32 frames;
	u64 frames_hash;

	struct scroll scroll;
	struct hist_table table;
	struct call_tree tree; /* it closes when the selection leaves its row */
	vec_string source_notes;
	VEC(struct choice) choices;
};

/* The first. If there are several events, and `offers_events`, their menu opens over it. */
void hist_pane__open(struct tui *tui, bool offers_events);
/* Opens another over it, with one more zoom. */
void hist_pane__zoom(const struct hist_pane *pane, struct tui *tui, enum zoom_kind kind,
		     struct identity identity, const char *name);
/* Drops its rows, so that its view or event may change, and has it begin at the top. */
void hist_pane__reset(struct hist_pane *pane);
void hist_pane__filter(struct hist_pane *pane, const char *text);
bool hist_pane__act(struct pane *base, struct tui *tui, enum action action);

/* Whether it has the rows around the selection, in order. */
bool hist_pane__is_ready(const struct hist_pane *pane, const struct tui *tui);
/* NULL if it has no rows. It must be ready. */
const struct entry *hist_pane__selected(const struct hist_pane *pane);
bool hist_pane__is_zoomed(const struct hist_pane *pane);

static inline struct profile *tui__profile(const struct tui *tui)
{
	return tui->options->annotator->profile;
}

/* hist_draw.c */
void hist_pane__draw(struct pane *base, struct tui *tui);
/* Tells the scroll of the rows that are shown, and the room for them. */
void hist_pane__fit(struct hist_pane *pane, const struct tui *tui);

/* The actions, in hist_menus.c, hist_row.c and hist_details.c. */
typedef void hist_action(struct hist_pane *pane, struct tui *tui, enum action action);
hist_action hist_pane__ask_sort, hist_pane__ask_filter, hist_pane__ask_event, hist_pane__turn_event;
hist_action hist_pane__annotate, hist_pane__zoom_in, hist_pane__offer_menu, hist_pane__explain;
void hist_pane__forget_choices(struct hist_pane *pane);

/* hist_callers.c */
hist_action hist_pane__expand, hist_pane__collapse;
/* When another roster has come to be shown. */
void hist_pane__follow_callers(struct hist_pane *pane, bool has_same_row);
/* A caller must be selected. */
void hist_pane__annotate_caller(struct hist_pane *pane, struct tui *tui);
