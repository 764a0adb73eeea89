/* The selected row's values, whole, and all that a report says around its rows. */
#include "ui/stdio/summary.h"
#include "ui/tui/busy.h"
#include "ui/tui/hist_pane.h"
#include "ui/tui/widgets.h"

/* Caveats are about rows of 1% or more. */
#define NOTABLE_ROWS 100

struct explanation {
	struct hist_pane *pane;
	vec_string lines;
};

static void add_values(vec_string *lines, const struct hist *hist, const struct entry *entry)
{
	int width = 0;

	vec_for_each(column, &hist->layout.shown)
		width = MAX(width, (int)strlen((*column)->header));
	vec_for_each(column, &hist->layout.shown) {
		char value[CELL_SHOWN_SIZE], line[CELL_SHOWN_SIZE + 64];
		struct cell cell;

		column__format(*column, entry, &cell);
		snprintf(line, sizeof(line), "%-*s  %s", width, (*column)->header,
			 cell__shown(&cell, value));
		vec_push(lines, alloc__string(line));
	}
	if (entry->inferred)
		notes__add(lines, "Some of the row's data is inferred.");
	notes__add(lines, "%s", "");
}

/* As a report of the top rows would have them. */
static void add_caveats(vec_string *lines, struct roster *roster)
{
	struct hist top = roster->hist;
	struct stretch ranks = { 0, MIN(roster__count(roster), NOTABLE_ROWS) };

	while (!ranking__settle(&roster->ranking, ranks))
		continue;
	top.entries = (typeof(top.entries)){};
	for (; top.shown < ranks.to; top.shown++)
		vec_push(&top.entries, *ranking__at(&roster->ranking, top.shown));
	totals__add(&top.filtered, &roster->ranking.unmatched);
	summary__add_caveats(lines, &top, roster->grouping.view, &(struct text_style){});
	vec_free(&top.entries);
}

static void explain(void *context)
{
	struct explanation *explanation = context;
	const struct entry *entry = hist_pane__selected(explanation->pane);
	const struct hist *hist = &explanation->pane->shown->hist;
	struct headline headline = summary__headline(hist);
	vec_string *lines = &explanation->lines;

	if (entry)
		add_values(lines, hist, entry);
	notes__add(lines, "%s, %s", headline.samples, headline.count);
	notes__add(lines, "%s%s%s", hist->profile->info.target ?: "",
		   hist->profile->info.target ? ", " : "", headline.facts);
	summary__add_source(lines, hist, true);
	notes__add(lines, "%s", "");
	add_caveats(lines, explanation->pane->shown);
	summary__add_notes(lines, hist->profile);
}

void hist_pane__explain(struct hist_pane *pane, struct tui *tui, enum action action UNUSED)
{
	struct explanation explanation = { .pane = pane };
	const struct feed *feed = tui->options->feed;
	vec_string *lines = &explanation.lines;

	busy__run(tui, "Gathering the notes...", explain, &explanation);
	if (feed && feed->ending(feed->context))
		notes__add(lines, "%s", feed->ending(feed->context));
	if (!*lines->items[lines->len - 1])
		free(lines->items[--lines->len]);
	pager__open(tui, "Details and notes", lines);
	vec_string__free(lines);
}
