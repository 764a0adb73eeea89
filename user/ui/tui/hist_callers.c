/* What the keys of the hist view do with a row's callers. */
#include "hist/recorded.h"
#include "ui/tui/annotate.h"
#include "ui/tui/busy.h"
#include "ui/tui/hist_pane.h"

static void load(void *context)
{
	struct hist_pane *pane = context;

	call_tree__load(&pane->tree, &pane->shown->hist, hist_pane__selected(pane));
}

static void open_row(struct hist_pane *pane, struct tui *tui)
{
	const struct hist *hist = &pane->shown->hist;
	struct error error;

	if (!hist_pane__selected(pane))
		tui__say(tui, "No callers: there is no row.");
	else if (!recorded__check(hist->profile, hist->event, COLUMN_CALLERS, &error))
		tui__say(tui, "No callers: %s", error.message);
	else if (!hist__has_callers(hist))
		tui__say(tui, "No callers: start the browser with -g.");
	else
		busy__run(tui, "Looking for the row's callers...", load, pane);
	if (!call_tree__is_open(&pane->tree) && !tui->message[0])
		tui__say(tui, "The row's samples have no callers.");
}

void hist_pane__expand(struct hist_pane *pane, struct tui *tui, enum action action UNUSED)
{
	struct call_tree *tree = &pane->tree;

	if (!call_tree__is_open(tree)) {
		open_row(pane, tui);
		return;
	}
	/* On a row that is open, it opens the heaviest caller. */
	tree->cursor = tree->cursor ?: 1;
	if (!call_tree__expand(tree))
		tui__say(tui, "The stack ends here.");
}

void hist_pane__collapse(struct hist_pane *pane, struct tui *tui UNUSED, enum action action UNUSED)
{
	call_tree__collapse(&pane->tree);
}

void hist_pane__follow_callers(struct hist_pane *pane, bool has_same_row)
{
	if (call_tree__is_open(&pane->tree) && has_same_row &&
	    hist__has_callers(&pane->shown->hist))
		load(pane);
	else
		call_tree__close(&pane->tree);
}

void hist_pane__annotate_caller(struct hist_pane *pane, struct tui *tui)
{
	const struct caller *caller = call_tree__selected(&pane->tree);
	const struct location *call;
	u64 address;

	if (caller->key.kind != CALLER_FUNCTION && caller->key.kind != CALLER_INLINED) {
		tui__say(tui, "This line is no function.");
		return;
	}
	call = profile__location(tui__profile(tui), caller->location);
	address = location__inside(call);
	annotate_pane__open(tui, &pane->view, function__of(tui__profile(tui), call), &address);
}
