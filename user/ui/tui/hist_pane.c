#include "ui/tui/hist_pane.h"

#include "ui/stdio/summary.h"
#include "ui/tui/busy.h"

/* They differ only in their hints. */
static const struct pane_type hist_type, callers_type;

/* Whatever the headings take, the screen's rows are among these. */
static struct stretch around(size_t rank, const struct tui *tui)
{
	size_t rows = tui->terminal->rows;

	return (struct stretch){ rank - MIN(rank, rows), rank + rows };
}

bool hist_pane__is_ready(const struct hist_pane *pane, const struct tui *tui)
{
	return pane->shown &&
	       ranking__is_settled(&pane->shown->ranking, around(pane->scroll.selected, tui));
}

const struct entry *hist_pane__selected(const struct hist_pane *pane)
{
	return pane->scroll.count ? ranking__at(&pane->shown->ranking, pane->scroll.selected)
				  : NULL;
}

bool hist_pane__is_zoomed(const struct hist_pane *pane)
{
	array_for_each(zoom, pane->view.zooms) {
		if (zoom->active)
			return true;
	}
	return false;
}

/* Of the selected row; with none at hand, the mark that the pane has. */
static struct mark mark_of(const struct hist_pane *pane)
{
	size_t rank = pane->scroll.selected;
	struct mark mark = pane->mark;
	const struct row *row;

	mark.located = false;
	if (!pane->shown || !pane->scroll.count ||
	    !ranking__is_settled(&pane->shown->ranking, (struct stretch){ rank, rank + 1 }))
		return mark;
	row = &hist_pane__selected(pane)->first;
	return (struct mark){ .is_set = true,
			      .has_data = row->data,
			      .code = *row->code,
			      .data = row->data ? *row->data : (struct data_row){},
			      .from = rank,
			      .depth = rank - pane->scroll.top };
}

static void drop_rows(struct hist_pane *pane)
{
	pane->mark = mark_of(pane);
	roster__free(&pane->shown);
	roster__free(&pane->coming);
}

void hist_pane__reset(struct hist_pane *pane)
{
	drop_rows(pane);
	pane->mark = (struct mark){};
	pane->scroll = (struct scroll){};
	hist_table__free(&pane->table);
	call_tree__close(&pane->tree);
}

void hist_pane__filter(struct hist_pane *pane, const char *text)
{
	pane->mark = mark_of(pane);
	pane->scroll.selected = pane->scroll.top = 0;
	call_tree__close(&pane->tree);
	if (!pane->coming)
		pane->coming = pane->shown;
	else
		roster__free(&pane->shown);
	pane->shown = NULL;
	snprintf(pane->view.text, sizeof(pane->view.text), "%s", text);
	if (pane->coming)
		roster__filter_again(pane->coming);
}

static void add_source_lines(void *finder)
{
	finder__add_source_lines(finder);
}

static void add_types(void *finder)
{
	finder__type_accesses(finder, NULL, 0);
}

static void read_debug_info(struct hist_pane *pane, struct tui *tui)
{
	const struct profile *profile = tui__profile(tui);
	struct finder *finder = tui->options->annotator->finder;
	bool has_sites = profile->info.allocs.recorded && view__has_default_keys(&pane->view);
	u32 flags = view__flags(&pane->view) | (has_sites ? COLUMN_SOURCE : 0);

	if ((flags & COLUMN_SOURCE) && pane->sourced < profile->locations.len) {
		busy__run(tui, "Reading source lines...", add_source_lines, finder);
		pane->sourced = profile->locations.len;
	}
	if ((flags & COLUMN_TYPE) && pane->typed < profile->locations.len) {
		busy__run(tui, "Reading types...", add_types, finder);
		pane->typed = profile->locations.len;
	}
}

static void begin_roster(struct hist_pane *pane, struct tui *tui)
{
	const struct profile *profile = tui__profile(tui);

	read_debug_info(pane, tui);
	pane->coming = roster__new(profile, profile->events.items[pane->event], &pane->view,
				   tui->options->feed);
	pane->stale = false;
	pane->mark = mark_of(pane);
}

static bool locate_mark(struct mark *mark, struct roster *roster)
{
	struct row row = { roster->hist.profile, roster->hist.event, &mark->code,
			   mark->has_data ? &mark->data : NULL };
	u32 entry = mark->is_set ? grouping__find(&roster->grouping, &row) : NO_ID;

	mark->rank = NO_RANK;
	mark->located = entry == NO_ID || ranking__locate(&roster->ranking, entry, &mark->rank);
	if (mark->rank >= roster__count(roster))
		mark->rank = NO_RANK;
	return mark->located;
}

/* The coming roster replaces the shown one once it can fill the screen. */
static void work_on_coming(struct hist_pane *pane, struct tui *tui)
{
	struct mark *mark = &pane->mark;
	size_t rank;

	if (!roster__step(pane->coming))
		return;
	if (pane->shown && mark->from != pane->scroll.selected)
		*mark = mark_of(pane);
	if (!mark->located && !locate_mark(mark, pane->coming))
		return;
	rank = MIN(pane->scroll.selected, MAX(roster__count(pane->coming), 1) - 1);
	rank = mark->rank == NO_RANK ? rank : mark->rank;
	if (!ranking__settle(&pane->coming->ranking, around(rank, tui)))
		return;
	roster__free(&pane->shown);
	pane->shown = pane->coming;
	pane->coming = NULL;
	vec_string__free(&pane->source_notes);
	summary__add_source(&pane->source_notes, &pane->shown->hist, false);
	pane->scroll.selected = rank;
	hist_pane__fit(pane, tui);
	hist_pane__follow_callers(pane, mark->rank != NO_RANK);
	pane->pane.type = hist__has_callers(&pane->shown->hist) ? &callers_type : &hist_type;
	/* The list moves only if the row has left the screen, or the list is another. */
	if (mark->rank != NO_RANK && rank - pane->scroll.top + 1 >= pane->scroll.rows)
		pane->scroll.top = rank - MIN(rank, mark->depth);
	*mark = (struct mark){};
}

static bool work(struct pane *base, struct tui *tui)
{
	struct hist_pane *pane = (struct hist_pane *)base;

	if (pane->shown &&
	    !ranking__settle(&pane->shown->ranking, around(pane->scroll.selected, tui)))
		return true;
	if (pane->coming)
		work_on_coming(pane, tui);
	else if (!pane->shown || pane->stale)
		begin_roster(pane, tui);
	else
		return !ranking__settle(&pane->shown->ranking, (struct stretch){ 0, SIZE_MAX });
	return true;
}

static u64 hash_frames(const struct table *frames, u32 count)
{
	return count ? hash__bytes(frames->records, (size_t)count * frames->record_size) : 0;
}

/* Returns whether those of the last time have kept their numbers. */
static bool note_frames(struct hist_pane *pane, const struct tui *tui)
{
	const struct table *frames = &tui__profile(tui)->frames;
	bool same = pane->frames <= frames->len &&
		    hash_frames(frames, pane->frames) == pane->frames_hash;

	pane->frames = frames->len;
	pane->frames_hash = hash_frames(frames, frames->len);
	return same;
}

static void refresh(struct pane *base, struct tui *tui)
{
	struct hist_pane *pane = (struct hist_pane *)base;

	pane->stale = true;
	if (tui__view(tui) != base)
		drop_rows(pane);
	if (note_frames(pane, tui))
		return;
	drop_rows(pane);
	pane->mark.code.key.stack = 0;
	vec_for_each(key, &pane->view.sort)
		pane->mark.is_set &= !((*key)->flags & COLUMN_CALLERS);
}

static void go_back(struct hist_pane *pane, struct tui *tui, enum action action)
{
	char key[KEY_NAME_BYTES];

	if (call_tree__is_open(&pane->tree))
		call_tree__close(&pane->tree);
	else if (strcmp(pane->view.text, pane->opening_text) != 0)
		hist_pane__filter(pane, pane->opening_text);
	else if (hist_pane__is_zoomed(pane))
		tui__pop(tui);
	else if (tui__profile(tui)->events.len > 1)
		hist_pane__ask_event(pane, tui, action);
	else if (keymap__name(&tui->keymap, ACTION_QUIT, key))
		tui__say(tui, "There is nothing to go back to; %s quits.", key);
}

static void annotate(struct hist_pane *pane, struct tui *tui, enum action action)
{
	if (call_tree__selected(&pane->tree))
		hist_pane__annotate_caller(pane, tui);
	else
		hist_pane__annotate(pane, tui, action);
}

static const struct {
	hist_action *run;
	bool needs_rows;
} actions[ACTIONS] = {
	[ACTION_OPEN] = { annotate, true },
	[ACTION_ANNOTATE] = { annotate, true },
	[ACTION_EXPAND] = { hist_pane__expand, true },
	[ACTION_COLLAPSE] = { hist_pane__collapse, true },
	[ACTION_MENU] = { hist_pane__offer_menu, true },
	[ACTION_DETAILS] = { hist_pane__explain, true },
	[ACTION_ZOOM_PROCESS] = { hist_pane__zoom_in, true },
	[ACTION_ZOOM_CONTAINER] = { hist_pane__zoom_in, true },
	[ACTION_ZOOM_OBJECT] = { hist_pane__zoom_in, true },
	[ACTION_ZOOM_VARIABLE] = { hist_pane__zoom_in, true },
	[ACTION_BACK] = { go_back, false },
	[ACTION_SORT] = { hist_pane__ask_sort, false },
	[ACTION_FILTER] = { hist_pane__ask_filter, false },
	[ACTION_EVENTS] = { hist_pane__ask_event, false },
	[ACTION_NEXT_EVENT] = { hist_pane__turn_event, false },
	[ACTION_PREVIOUS_EVENT] = { hist_pane__turn_event, false },
};

static bool defers(struct pane *base, struct tui *tui, enum action action)
{
	struct hist_pane *pane = (struct hist_pane *)base;

	if (actions[action].needs_rows)
		return !hist_pane__is_ready(pane, tui);
	return !pane->shown && scroll__act(&(struct scroll){}, action);
}

static bool move(struct hist_pane *pane, enum action action)
{
	size_t selected = pane->scroll.selected;
	bool moves = call_tree__move(&pane->tree, &pane->scroll, action) ||
		     scroll__act(&pane->scroll, action);

	if (pane->scroll.selected != selected)
		call_tree__close(&pane->tree);
	else if (action == ACTION_FIRST || action == ACTION_LAST)
		pane->tree.cursor = action == ACTION_LAST ? pane->tree.lines.len : 0;
	return moves;
}

bool hist_pane__act(struct pane *base, struct tui *tui, enum action action)
{
	struct hist_pane *pane = (struct hist_pane *)base;

	if (!actions[action].run)
		return move(pane, action);
	actions[action].run(pane, tui, action);
	return true;
}

static void free_pane(struct pane *base)
{
	struct hist_pane *pane = (struct hist_pane *)base;

	hist_pane__reset(pane);
	hist_pane__forget_choices(pane);
	array_for_each(name, pane->zoom_names)
		free(*name);
	free(pane->opening_text);
	vec_string__free(&pane->source_notes);
	view__free(&pane->view);
	free(pane);
}

static const struct hint hints[] = {
	{ ACTION_EXPAND, "callers" }, { ACTION_OPEN, "annotate" },
	{ ACTION_MENU, "menu" },      { ACTION_SORT, "sort" },
	{ ACTION_FILTER, "filter" },  { ACTION_DETAILS, "notes" },
	{ ACTION_BACK, "back" },      { ACTION_QUIT, "quit" },
	{ ACTION_HELP, "help" },      {},
};

#define HIST_TYPE(its_hints)                                                               \
	{                                                                                  \
		.scope = SCOPE_HIST, .hints = (its_hints), .draw = hist_pane__draw,        \
		.act = hist_pane__act, .refresh = refresh, .work = work, .defers = defers, \
		.free = free_pane                                                          \
	}

static const struct pane_type hist_type = HIST_TYPE(hints + 1), callers_type = HIST_TYPE(hints);

static struct hist_pane *push_pane(struct tui *tui, const struct view *view, size_t event)
{
	struct hist_pane *pane = NEW(struct hist_pane);

	*pane = (struct hist_pane){ .pane = { &hist_type },
				    .view = view__copy(view),
				    .event = event,
				    .opening_text = alloc__string(view->text) };
	if (tui->options->feed)
		note_frames(pane, tui);
	tui__push(tui, &pane->pane);
	return pane;
}

void hist_pane__open(struct tui *tui, bool offers_events)
{
	const struct profile *profile = tui__profile(tui);
	struct hist_pane *pane = push_pane(tui, tui->options->view, 0);

	for (size_t i = profile->events.len; i-- > 0;)
		pane->event = profile->events.items[i]->code_rows.len ? i : pane->event;
	if (offers_events && profile->events.len > 1)
		hist_pane__ask_event(pane, tui, ACTION_EVENTS);
}

void hist_pane__zoom(const struct hist_pane *pane, struct tui *tui, enum zoom_kind kind,
		     struct identity identity, const char *name)
{
	struct hist_pane *inner = push_pane(tui, &pane->view, pane->event);

	inner->mark = mark_of(pane);
	inner->sourced = pane->sourced;
	inner->view.zooms[kind] = (struct zoom){ true, identity };
	for (enum zoom_kind other = 0; other < ZOOM_KINDS; other++) {
		const char *its = other == kind ? name : pane->zoom_names[other];

		inner->zoom_names[other] = its ? alloc__string(its) : NULL;
	}
}
