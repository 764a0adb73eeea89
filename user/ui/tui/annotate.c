#include "ui/tui/annotate.h"

#include "ui/tui/busy.h"
#include "ui/tui/sheet.h"
#include "ui/tui/widgets.h"

struct annotate_pane {
	struct pane pane;
	const struct view *view;
	struct sheet sheet;
	VEC(struct bookmark) history; /* the jumps that were followed; a callee gets a pane */
	bool is_stale;
};

/* What is asked on the thread for slow work, and the answer. */
struct request {
	struct annotator *annotator;
	const struct view *view;
	struct function function;
	struct annotation *annotation;
	size_t line;
	u64 address;
	bool found;
	struct error error;
};

struct query {
	struct sheet *sheet;
	const char *text;
	bool backwards;
	enum search_result result;
};

static void annotate(void *context)
{
	struct request *request = context;

	request->annotation = annotation__of(request->annotator, request->view, request->function);
}

static void find_callee(void *context)
{
	struct request *request = context;

	request->found = annotation__callee(request->annotator, request->annotation, request->line,
					    &request->function, &request->address, &request->error);
}

/* Only when it is looked at, so that covered panes cost `top` nothing. */
static struct sheet *current_sheet(struct annotate_pane *self, const struct tui *tui)
{
	struct sheet *sheet = &self->sheet;

	if (self->is_stale)
		sheet__take_annotation(sheet, annotation__of(tui->options->annotator, self->view,
							     sheet->annotation->function));
	self->is_stale = false;
	sheet__take_style(sheet, tui->listing, tui->terminal->columns);
	return sheet;
}

static void jump(struct annotate_pane *self, size_t line)
{
	if (line == sheet__selected(&self->sheet))
		return;
	vec_push(&self->history, sheet__bookmark(&self->sheet));
	sheet__select(&self->sheet, line);
}

static void follow(struct annotate_pane *self, struct tui *tui)
{
	struct request request = { .annotator = tui->options->annotator,
				   .annotation = self->sheet.annotation,
				   .line = sheet__selected(&self->sheet) };
	const struct line *line =
		request.line == NO_LINE ? NULL : &request.annotation->lines.items[request.line];

	if (!line || line->kind != LINE_CODE ||
	    (line->transfer != TRANSFER_JUMP && line->transfer != TRANSFER_CALL)) {
		tui__say(tui, "Only a jump or a call can be followed");
	} else if (line->target_line != NO_LINE) {
		jump(self, line->target_line);
	} else {
		busy__run(tui, "Looking for the callee...", find_callee, &request);
		if (!request.found)
			tui__say(tui, "%s", request.error.message);
		else if (request.address == request.function.start)
			annotate_pane__open(tui, self->view, request.function, NULL);
		else
			annotate_pane__open(tui, self->view, request.function, &request.address);
	}
}

static void go_back(struct annotate_pane *self, struct tui *tui)
{
	if (self->history.len)
		sheet__return_to(&self->sheet, self->history.items[--self->history.len]);
	else
		tui__pop(tui);
}

static void cycle_hot(struct sheet *sheet, struct tui *tui, bool hotter)
{
	if (sheet->hot.len)
		tui__say(tui, "Hot line %zu of %zu", sheet__cycle_hot(sheet, hotter) + 1,
			 sheet->hot.len);
	else
		tui__say(tui, "No line of this function has samples");
}

static void find_text(void *context)
{
	struct query *query = context;

	query->result = sheet__search(query->sheet, query->text, query->backwards);
}

static void search(struct sheet *sheet, struct tui *tui, bool backwards)
{
	struct query query = { .sheet = sheet, .text = tui->search, .backwards = backwards };

	if (!tui->search[0]) {
		tui__say(tui, "No search to repeat");
		return;
	}
	busy__run(tui, "Searching...", find_text, &query);
	if (query.result == SEARCH_MISSED)
		tui__say(tui, "Not found: %s", tui->search);
	else if (query.result == SEARCH_WRAPPED)
		tui__say(tui, "Search wrapped round to the %s", backwards ? "bottom" : "top");
}

/* An empty text stands for the last one. */
static void start_search(struct tui *tui, struct annotate_pane *self, const char *text,
			 bool backwards)
{
	if (strlen(text) >= sizeof(tui->search)) {
		tui__say(tui, "Search for at most %zu bytes", sizeof(tui->search) - 1);
		return;
	}
	if (*text)
		snprintf(tui->search, sizeof(tui->search), "%s", text);
	tui->searches_back = backwards;
	search(current_sheet(self, tui), tui, backwards);
}

static void search_forwards(struct tui *tui, void *context, const char *text)
{
	start_search(tui, context, text, false);
}

static void search_backwards(struct tui *tui, void *context, const char *text)
{
	start_search(tui, context, text, true);
}

static void toggle_source(const struct annotation *annotation, struct tui *tui)
{
	tui->listing.hides_source = !tui->listing.hides_source;
	vec_for_each(line, &annotation->lines) {
		if (line->kind == LINE_SOURCE)
			return;
	}
	tui__say(tui, "This function has no source to %s",
		 tui->listing.hides_source ? "hide" : "show");
}

static void cycle_measure(const struct annotation *annotation, struct tui *tui)
{
	static const char *const names[MEASURES] = { "percent", "samples", "period" };

	tui->listing.measure = (tui->listing.measure + 1) % MEASURES;
	/* The heading then names the events instead. */
	if (annotation->profile->events.len > 1)
		tui__say(tui, "Showing %s", names[tui->listing.measure]);
}

static bool act(struct pane *pane, struct tui *tui, enum action action)
{
	struct annotate_pane *self = (struct annotate_pane *)pane;
	struct sheet *sheet = current_sheet(self, tui);

	if (action == ACTION_OPEN)
		follow(self, tui);
	else if (action == ACTION_BACK)
		go_back(self, tui);
	else if (action == ACTION_NEXT_HOT || action == ACTION_PREVIOUS_HOT)
		cycle_hot(sheet, tui, action == ACTION_PREVIOUS_HOT);
	else if (action == ACTION_SEARCH)
		prompt__open(tui, "Search: ", "", search_forwards, self);
	else if (action == ACTION_SEARCH_BACK)
		prompt__open(tui, "Search backwards: ", "", search_backwards, self);
	else if (action == ACTION_NEXT_MATCH || action == ACTION_PREVIOUS_MATCH)
		search(sheet, tui, tui->searches_back == (action == ACTION_NEXT_MATCH));
	else if (action == ACTION_ADDRESSES)
		tui->listing.full_addresses = !tui->listing.full_addresses;
	else if (action == ACTION_SOURCE)
		toggle_source(sheet->annotation, tui);
	else if (action == ACTION_MEASURE)
		cycle_measure(sheet->annotation, tui);
	else if (action == ACTION_DETAILS)
		sheet__open_details(sheet, tui);
	else
		return scroll__act(&sheet->scroll, action);
	return true;
}

static void draw(struct pane *pane, struct tui *tui)
{
	sheet__draw(current_sheet((struct annotate_pane *)pane, tui), tui);
}

static void refresh(struct pane *pane, struct tui *tui UNUSED)
{
	((struct annotate_pane *)pane)->is_stale = true;
}

static void free_pane(struct pane *pane)
{
	struct annotate_pane *self = (struct annotate_pane *)pane;

	sheet__free(&self->sheet);
	vec_free(&self->history);
	free(self);
}

/* clang-format off */
static const struct hint hints[] = {
	{ ACTION_BACK, "back" }, { ACTION_OPEN, "follow" }, { ACTION_NEXT_HOT, "next hot" },
	{ ACTION_SEARCH, "search" }, { ACTION_SOURCE, "source" }, { ACTION_ADDRESSES, "addresses" },
	{ ACTION_MEASURE, "measure" }, { ACTION_QUIT, "quit" }, { ACTION_HELP, "help" }, {},
};
/* clang-format on */

static const struct pane_type annotate_type = {
	.scope = SCOPE_ANNOTATE,
	.hints = hints,
	.draw = draw,
	.act = act,
	.refresh = refresh,
	.free = free_pane,
};

void annotate_pane__open(struct tui *tui, const struct view *view, struct function function,
			 const u64 *address)
{
	struct request request = { .annotator = tui->options->annotator,
				   .view = view,
				   .function = function };
	struct annotate_pane *self = NEW(struct annotate_pane);
	struct sheet *sheet = &self->sheet;
	size_t line;

	self->pane.type = &annotate_type;
	self->view = view;
	busy__run(tui, "Annotating...", annotate, &request);
	sheet__take_style(sheet, tui->listing, tui->terminal->columns);
	sheet__take_annotation(sheet, request.annotation);
	line = address ? annotation__line_at(sheet->annotation, *address) : NO_LINE;
	if (line == NO_LINE)
		line = sheet->hot.len ? sheet->hot.items[0] : 0;
	sheet__select(sheet, line);
	scroll__center(&sheet->scroll, draw__body(tui->terminal).rows - 1);
	tui__push(tui, &self->pane);
}
