/* What the hist view shows around its rows. */
#include "base/text.h"
#include "ui/stdio/summary.h"
#include "ui/tui/busy.h"
#include "ui/tui/hist_pane.h"

/* The screen's rows from which there is room for the facts of the run, and for notes after them. */
#define ROWS_FOR_FACTS 10
#define ROWS_FOR_NOTES 16
#define MAX_NOTES 3
#define MIN_NAME_WIDTH 10

static bool is_narrowed(const struct hist_pane *pane)
{
	return hist_pane__is_zoomed(pane) || pane->view.text[0];
}

static int count_notes(const struct hist_pane *pane, const struct tui *tui)
{
	return tui->terminal->rows >= ROWS_FOR_NOTES ? (int)MIN(pane->source_notes.len, MAX_NOTES)
						     : 0;
}

/* For the table's heading and rows. */
static struct box table_box(const struct hist_pane *pane, const struct tui *tui)
{
	struct box box = draw__body(tui->terminal);
	int above = (tui->terminal->rows >= ROWS_FOR_FACTS) + count_notes(pane, tui) +
		    is_narrowed(pane);

	above = MIN(above, box.rows);
	box.top += above;
	box.rows -= above;
	return box;
}

void hist_pane__fit(struct hist_pane *pane, const struct tui *tui)
{
	scroll__fit(&pane->scroll, roster__count(pane->shown), table_box(pane, tui).rows - 1);
}

/* With an ending that keeps its place, if half of the row is enough for that. */
static void draw_line(struct pen pen, const char *text, const char *ending)
{
	int width = (int)strlen(ending), end = pen.end;

	if (width && 2 * width <= end)
		pen.end -= width + 1;
	pen__fitted(&pen, text);
	pen.column = pen.end + 1;
	pen.end = end;
	pen__text(&pen, ending);
}

static void draw_header(const struct hist_pane *pane, const struct tui *tui)
{
	const struct hist *hist = &pane->shown->hist;
	struct headline headline = summary__headline(hist);
	struct box body = draw__body(tui->terminal);
	char title[sizeof(headline)], facts[COMMENT_BYTES], lost[32] = "", place[48] = "";
	bool has_count;

	if (event__lost(hist->event))
		snprintf(lost, sizeof(lost), "%" PRIu64 " lost", event__lost(hist->event));
	snprintf(title, sizeof(title), "%s, %s", headline.samples, headline.count);
	has_count = text__width(title) + (*lost ? strlen(lost) + 1 : 0) <= (size_t)body.columns;
	draw__title(tui->terminal, has_count ? title : headline.samples, lost);
	if (tui->terminal->rows < ROWS_FOR_FACTS)
		return;
	snprintf(facts, sizeof(facts), "%s%s%s%s%s", has_count ? "" : headline.count,
		 has_count ? "" : ", ", headline.facts, hist->profile->info.target ? ": " : "",
		 hist->profile->info.target ?: "");
	if (pane->scroll.count && has_count)
		snprintf(place, sizeof(place), "row %zu of %zu", pane->scroll.selected + 1,
			 pane->scroll.count);
	if (*place && pane->scroll.count < hist->entries.len && !pane->view.text[0])
		snprintf(place + strlen(place), sizeof(place) - strlen(place), " (%zu in all)",
			 hist->entries.len);
	draw_line(pen__in(tui->terminal, body, 0), facts, place);
	for (int i = 0; i < count_notes(pane, tui); i++)
		draw_line(pen__in(tui->terminal, body, 1 + i), pane->source_notes.items[i], "");
}

/* The zooms and the text filter. Where room is short, names are cut and the nouns left out. */
static void describe_narrowing(const struct hist_pane *pane, size_t name_width, struct writer *out)
{
	for (int kind = 0; kind <= ZOOM_KINDS; kind++) {
		const char *name = kind < ZOOM_KINDS ? pane->zoom_names[kind] : pane->view.text;
		AUTO_FREE char *printable = text__printable(name ?: "");
		AUTO_FREE char *cut = text__shorten(printable, MAX(name_width, MIN_NAME_WIDTH));

		if (!*cut)
			continue;
		if (kind == ZOOM_KINDS)
			writer__add(out, "%sFilter: %s", out->length ? "  " : "", cut);
		else if (name_width)
			writer__add(out, "%s%s %s",
				    out->length ? ", " : "Zoom: ", zoom_types[kind].noun, cut);
		else
			writer__add(out, "%s%s", out->length ? ", " : "Zoom: ", cut);
	}
}

static void draw_narrowing(const struct hist_pane *pane, struct pen pen)
{
	char text[4 * COMMENT_BYTES], share[32] = "";

	if (pane->shown)
		snprintf(share, sizeof(share), "%.2f%%",
			 hist__share(&pane->shown->hist, &pane->shown->ranking.passed));
	for (size_t width = pen.end;; width = width > MIN_NAME_WIDTH ? width * 3 / 4 : 0) {
		struct writer out = writer__over(text, sizeof(text));

		describe_narrowing(pane, width, &out);
		if (!width || text__width(text) + strlen(share) < (size_t)pen.end)
			break;
	}
	pen.bold = true;
	draw_line(pen, text, share);
}

static void draw_sentence(const struct tui *tui, struct box box, const char *sentence)
{
	CLEANUP(vec_string__free) vec_string lines = {};

	draw__wrap(sentence, box.columns, 0, &lines);
	vec_for_each(line, &lines)
		draw_line(pen__in(tui->terminal, box, (int)(line - lines.items) + 1), *line, "");
}

static void draw_waiting(const struct hist_pane *pane, const struct tui *tui, struct box box)
{
	char doing[32] = "Sorting...", text[96];

	if (!pane->shown && pane->coming)
		snprintf(doing, sizeof(doing), "Sorting... %u%%", roster__progress(pane->coming));
	busy__describe(tui, doing, text, sizeof(text));
	draw_sentence(tui, box, text);
}

static void draw_emptiness(const struct hist_pane *pane, const struct tui *tui, struct box box)
{
	const struct hist *hist = &pane->shown->hist;
	char text[COMMENT_BYTES];

	if (!hist->all.samples)
		snprintf(text, sizeof(text), "No samples: %s.", summary__why_no_samples(hist));
	else if (hist->all.samples == hist->other.samples)
		snprintf(text, sizeof(text), "%s", NO_ACCESS_NOTE);
	else
		snprintf(text, sizeof(text), "No row matches the filters.");
	draw_sentence(tui, box, text);
}

static void draw_rows(struct hist_pane *pane, const struct tui *tui, struct box box)
{
	hist_table__draw(&pane->table, pane->shown, &pane->scroll, tui->terminal, box,
			 call_tree__fit(&pane->tree, &pane->scroll));
	call_tree__draw(&pane->tree, &pane->shown->hist, &pane->scroll, tui->terminal, box);
}

void hist_pane__draw(struct pane *base, struct tui *tui)
{
	struct hist_pane *pane = (struct hist_pane *)base;
	struct box box = table_box(pane, tui), body = draw__body(tui->terminal);

	if (pane->shown) {
		hist_pane__fit(pane, tui);
		draw_header(pane, tui);
	} else {
		draw__title(tui->terminal, tui__profile(tui)->events.items[pane->event]->name,
			    NULL);
	}
	if (is_narrowed(pane))
		draw_narrowing(pane, pen__in(tui->terminal, body, box.top - body.top - 1));
	if (!pane->shown || !hist_pane__is_ready(pane, tui))
		draw_waiting(pane, tui, box);
	else if (!pane->scroll.count)
		draw_emptiness(pane, tui, box);
	else
		draw_rows(pane, tui, box);
}
