/* What can be done with the selected row: annotating it, zooming into it, and its menu. */
#include <stdarg.h>

#include "hist/parts.h"
#include "hist/recorded.h"
#include "ui/tui/annotate.h"
#include "ui/tui/busy.h"
#include "ui/tui/hist_pane.h"
#include "ui/tui/widgets.h"

#define MAX_FUNCTIONS 5
#define MAX_ZOOM_VALUES 200

_Static_assert(ACTION_ZOOM_VARIABLE - ACTION_ZOOM_PROCESS == ZOOM_VARIABLE - ZOOM_PROCESS,
	       "the zoom actions are in the order of their kinds");

/* A menu that is being put together. */
struct offer {
	struct hist_pane *pane;
	vec_string items;
};

struct splitting {
	const struct hist_pane *pane;
	struct parts_query query;
	struct parts parts;
};

static void run_split(void *context)
{
	struct splitting *splitting = context;

	splitting->parts = parts__of(&splitting->pane->shown->grouping,
				     hist_pane__selected(splitting->pane)->id, &splitting->query);
}

/* No parts if there is no row. */
static struct parts split_row(const struct hist_pane *pane, struct tui *tui,
			      struct parts_query query)
{
	struct splitting splitting = { .pane = pane, .query = query };

	if (hist_pane__selected(pane))
		busy__run(tui, "Looking into the row...", run_split, &splitting);
	return splitting.parts;
}

static struct parts functions_of(const struct hist_pane *pane, struct tui *tui)
{
	return split_row(pane, tui,
			 (struct parts_query){ .identify = columns__named("symbol")->identify,
					       .limit = MAX_FUNCTIONS });
}

static struct parts values_of(const struct hist_pane *pane, struct tui *tui, enum zoom_kind kind)
{
	return split_row(pane, tui,
			 (struct parts_query){ .identify = zoom_types[kind].identify,
					       .with_data = zoom__needs_data(kind),
					       .limit = MAX_ZOOM_VALUES });
}

static double share_of_row(const struct hist_pane *pane, const struct part *part)
{
	return event__share(part->first.event, &part->totals, &hist_pane__selected(pane)->totals);
}

static struct function function_of(const struct part *part)
{
	return function__of(part->first.profile, row__location(&part->first));
}

static struct identity identify_address(const struct row *row, struct strings *scratch UNUSED)
{
	return (struct identity){ .numbers = { row__location(row)->address } };
}

static bool is_in_function(const void *function, const struct row *row)
{
	return function__holds(function, row->profile, row__location(row));
}

/* At the instruction that has the most of the row. */
static void open_function(const struct hist_pane *pane, struct tui *tui, struct function function)
{
	CLEANUP(parts__free)
	struct parts hottest = split_row(pane, tui,
					 (struct parts_query){ .identify = identify_address,
							       .limit = 1,
							       .accepts = is_in_function,
							       .context = &function });
	u64 address = hottest.count ? hottest.top.items->key.numbers[0] : 0;

	annotate_pane__open(tui, &pane->view, function, hottest.count ? &address : NULL);
}

void hist_pane__annotate(struct hist_pane *pane, struct tui *tui, enum action action)
{
	CLEANUP(parts__free) struct parts functions = functions_of(pane, tui);
	double share;

	if (!functions.count) {
		hist_pane__offer_menu(pane, tui, action);
		return;
	}
	share = share_of_row(pane, functions.top.items);
	open_function(pane, tui, function_of(functions.top.items));
	if (functions.count > 1 && !tui->message[0])
		tui__say(tui, "The hottest of the row's %zu functions, with %.0f%% of it.",
			 functions.count, share);
}

void hist_pane__forget_choices(struct hist_pane *pane)
{
	vec_for_each(choice, &pane->choices)
		free(choice->name);
	vec_free(&pane->choices);
}

static void choose(struct tui *tui, void *context, size_t item)
{
	struct hist_pane *pane = context;
	struct choice choice = pane->choices.items[item];

	/* The screen may have grown under the menu. */
	while (!hist_pane__is_ready(pane, tui))
		pane->pane.type->work(&pane->pane, tui);
	if (choice.action == ACTION_QUIT)
		tui__quit(tui);
	else if (!choice.has_subject)
		hist_pane__act(&pane->pane, tui, choice.action);
	else if (choice.action == ACTION_ANNOTATE)
		open_function(pane, tui, choice.function);
	else
		hist_pane__zoom(pane, tui, choice.action - ACTION_ZOOM_PROCESS, choice.identity,
				choice.name);
}

static struct offer offer__begin(struct hist_pane *pane)
{
	hist_pane__forget_choices(pane);
	return (struct offer){ .pane = pane };
}

static void offer__free(struct offer *offer)
{
	vec_string__free(&offer->items);
}

PRINTF_LIKE(3)
static void offer__add(struct offer *offer, struct choice choice, const char *format, ...)
{
	char text[CELL_SHOWN_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	vec_push(&offer->items, alloc__string(text));
	vec_push(&offer->pane->choices, choice);
}

/* Its name is NULL if the part's value is unknown. */
static struct choice zoom_choice(enum zoom_kind kind, const struct part *part)
{
	return (struct choice){ .action = ACTION_ZOOM_PROCESS + kind,
				.has_subject = true,
				.identity = part->key,
				.name = zoom__name(kind, &part->first, false) };
}

/* Whether another of the parts has its name. */
static bool has_namesake(const vec_string *names, size_t index)
{
	for (size_t i = 0; i < names->len; i++) {
		if (i != index && names->items[i] &&
		    strcmp(names->items[i], names->items[index]) == 0)
			return true;
	}
	return false;
}

static void offer_values(struct offer *offer, enum zoom_kind kind, const struct parts *values)
{
	CLEANUP(vec_string__free) vec_string names = {};

	vec_for_each(part, &values->top)
		vec_push(&names, zoom__name(kind, &part->first, false));
	for (size_t i = 0; i < names.len; i++) {
		const struct part *part = &values->top.items[i];
		struct choice choice = { ACTION_ZOOM_PROCESS + kind, true, .identity = part->key };

		if (!names.items[i])
			continue;
		choice.name = zoom__name(kind, &part->first, has_namesake(&names, i));
		offer__add(offer, choice, "%6.2f%%  %s", share_of_row(offer->pane, part),
			   choice.name);
	}
}

void hist_pane__zoom_in(struct hist_pane *pane, struct tui *tui, enum action action)
{
	enum zoom_kind kind = action - ACTION_ZOOM_PROCESS;
	const struct zoom_type *type = &zoom_types[kind];
	const struct hist *hist = &pane->shown->hist;
	CLEANUP(parts__free) struct parts values = values_of(pane, tui, kind);
	CLEANUP(offer__free) struct offer offer = offer__begin(pane);
	struct error error;
	char title[96];

	offer_values(&offer, kind, &values);
	snprintf(title, sizeof(title), "Zoom into which %s?", type->noun);
	if (values.count > values.top.len)
		snprintf(title, sizeof(title), "Zoom into which %s? (the top %zu of %zu)",
			 type->noun, values.top.len, values.count);
	if (pane->view.zooms[kind].active)
		tui__say(tui, "Already zoomed into %s %s.", type->noun, pane->zoom_names[kind]);
	else if (!hist_pane__selected(pane))
		tui__say(tui, "Cannot zoom: there is no row.");
	else if (offer.items.len && values.count == 1)
		choose(tui, pane, 0);
	else if (offer.items.len)
		menu__open(tui, title, &offer.items, 0, choose, pane);
	else if (!recorded__check(hist->profile, hist->event, columns__named(type->key)->flags,
				  &error))
		tui__say(tui, "Cannot zoom: %s", error.message);
	else
		tui__say(tui, "Cannot zoom: the row has no known %s.", type->noun);
}

static void offer_functions(struct offer *offer, struct tui *tui)
{
	CLEANUP(parts__free) struct parts functions = functions_of(offer->pane, tui);

	vec_for_each(part, &functions.top) {
		struct choice choice = { ACTION_ANNOTATE, true, .function = function_of(part) };
		char share[32] = "";
		struct cell cell;

		column__format(columns__named("symbol"), &(struct entry){ .first = part->first },
			       &cell);
		if (functions.count > 1)
			snprintf(share, sizeof(share), " (%.0f%%)",
				 share_of_row(offer->pane, part));
		offer__add(offer, choice, "Annotate %s%s",
			   cell.kind == CELL_UNKNOWN ? "code of no known function" : cell.text,
			   share);
	}
}

static void offer_zoom(struct offer *offer, struct tui *tui, enum zoom_kind kind)
{
	CLEANUP(parts__free) struct parts values = values_of(offer->pane, tui, kind);
	struct choice choice = { .action = ACTION_ZOOM_PROCESS + kind };

	if (values.count == 1)
		choice = zoom_choice(kind, values.top.items);
	if (choice.name)
		offer__add(offer, choice, "Zoom into %s %s", zoom_types[kind].noun, choice.name);
	else if (values.count > 1)
		offer__add(offer, choice, "Zoom into one %s of %zu...", zoom_types[kind].noun,
			   values.count);
}

static void offer_view_changes(struct offer *offer, const struct tui *tui)
{
	const struct hist_pane *pane = offer->pane;

	if (strcmp(pane->view.text, pane->opening_text) != 0)
		offer__add(offer, (struct choice){ .action = ACTION_BACK }, "Undo the filter");
	else if (hist_pane__is_zoomed(pane))
		offer__add(offer, (struct choice){ .action = ACTION_BACK }, "Zoom out");
	offer__add(offer, (struct choice){ .action = ACTION_DETAILS }, "Details and notes");
	offer__add(offer, (struct choice){ .action = ACTION_SORT }, "Sort...");
	offer__add(offer, (struct choice){ .action = ACTION_FILTER }, "Filter...");
	if (tui__profile(tui)->events.len > 1)
		offer__add(offer, (struct choice){ .action = ACTION_EVENTS }, "Events...");
}

void hist_pane__offer_menu(struct hist_pane *pane, struct tui *tui, enum action action UNUSED)
{
	CLEANUP(offer__free) struct offer offer = offer__begin(pane);

	offer_functions(&offer, tui);
	if (hist_pane__selected(pane) && hist__has_callers(&pane->shown->hist) &&
	    !call_tree__is_open(&pane->tree))
		offer__add(&offer, (struct choice){ .action = ACTION_EXPAND }, "Show callers");
	for (enum zoom_kind kind = 0; kind < ZOOM_KINDS; kind++) {
		if (!pane->view.zooms[kind].active)
			offer_zoom(&offer, tui, kind);
	}
	if (pane->shown->hist.all.samples)
		offer_view_changes(&offer, tui);
	offer__add(&offer, (struct choice){ .action = ACTION_QUIT }, "Exit");
	menu__open(tui, "Menu", &offer.items, 0, choose, pane);
}
