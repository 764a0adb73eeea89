/* Choosing what the hist view shows: its sort keys, text filter and event. */
#include "base/units.h"
#include "hist/recorded.h"
#include "ui/tui/hist_pane.h"
#include "ui/tui/widgets.h"

static const struct {
	const char *keys; /* "" for the default; NULL to ask */
	const char *label;
} sorts[] = {
	{ "", "The default columns" },
	{ "symbol,dso", "Function" },
	{ "symbol_iaddr,insn", "Instruction" },
	{ "srcline,symbol", "Source line" },
	{ "variable,dso_daddr", "Variable" },
	{ "symbol,variable", "Function and variable" },
	{ "dcacheline", "Cache line" },
	{ "mem", "Cache level" },
	{ "dso", "Object" },
	{ "pid", "Process" },
	{ "tid", "Thread" },
	{ "container", "Container" },
	{ "typeoff,footprint", "Member" },
	{ "alloc_site,type,footprint", "Allocation site" },
	{ "symbol,caller", "Function and caller" },
	{ NULL, "Other keys..." },
};

/* Keys that -F named would group too, so only its fields stay. */
static void drop_keys(vec_column *fields)
{
	for (size_t i = fields->len; i-- > 0;) {
		if (fields->items[i]->identify)
			vec_remove(fields, i, 1);
	}
}

static void sort_by(struct tui *tui, void *context, const char *keys)
{
	CLEANUP(view__free) struct view asked = {};
	const struct profile *profile = tui__profile(tui);
	struct hist_pane *pane = context;
	struct error error;

	if ((*keys && !view__add_sort(&asked, keys, &error)) ||
	    !recorded__check(profile, profile->events.items[pane->event], view__flags(&asked),
			     &error)) {
		tui__say(tui, "Cannot sort: %s", error.message);
		return;
	}
	hist_pane__reset(pane);
	drop_keys(&pane->view.fields);
	pane->view.sort_extends = asked.sort_extends;
	pane->view.sort.len = 0;
	vec_for_each(column, &asked.sort)
		vec_push(&pane->view.sort, *column);
}

static void choose_sort(struct tui *tui, void *pane, size_t item)
{
	if (sorts[item].keys)
		sort_by(tui, pane, sorts[item].keys);
	else
		prompt__open(tui, "Sort by: ", "", sort_by, pane);
}

void hist_pane__ask_sort(struct hist_pane *pane, struct tui *tui, enum action action UNUSED)
{
	CLEANUP(vec_string__free) vec_string items = {};
	char text[256];

	array_for_each(sort, sorts) {
		bool has_keys = sort->keys && *sort->keys;

		snprintf(text, sizeof(text), "%-*s%s", has_keys ? 23 : 0, sort->label,
			 sort->keys ?: "");
		vec_push(&items, alloc__string(text));
	}
	menu__open(tui, "Sort by", &items, 0, choose_sort, pane);
}

static void filter_by(struct tui *tui, void *context, const char *text)
{
	struct hist_pane *pane = context;

	if (strlen(text) < sizeof(pane->view.text))
		hist_pane__filter(pane, text);
	else
		tui__say(tui, "A filter can have %zu bytes at most.", sizeof(pane->view.text) - 1);
}

void hist_pane__ask_filter(struct hist_pane *pane, struct tui *tui, enum action action UNUSED)
{
	prompt__open(tui, "Filter: ", "", filter_by, pane);
}

static void choose_event(struct tui *tui UNUSED, void *context, size_t event)
{
	struct hist_pane *pane = context;

	if (event != pane->event)
		hist_pane__reset(pane);
	pane->event = event;
}

static bool has_other_events(struct tui *tui)
{
	if (tui__profile(tui)->events.len > 1)
		return true;
	tui__say(tui, "The profile has no other event.");
	return false;
}

void hist_pane__ask_event(struct hist_pane *pane, struct tui *tui, enum action action UNUSED)
{
	CLEANUP(vec_string__free) vec_string items = {};
	char text[512];

	if (!has_other_events(tui))
		return;
	vec_for_each(event, &tui__profile(tui)->events) {
		snprintf(text, sizeof(text), "%5s %s",
			 units__count(event__all_totals(*event).samples).text, (*event)->name);
		vec_push(&items, alloc__string(text));
	}
	menu__open(tui, "Events, with their samples", &items, pane->event, choose_event, pane);
}

void hist_pane__turn_event(struct hist_pane *pane, struct tui *tui, enum action action)
{
	size_t count = tui__profile(tui)->events.len;

	if (has_other_events(tui))
		choose_event(tui, pane,
			     (pane->event + (action == ACTION_NEXT_EVENT ? 1 : count - 1)) % count);
}
