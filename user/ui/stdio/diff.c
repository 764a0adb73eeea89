#include "ui/stdio/diff.h"

#include "base/text.h"
#include "hist/diff_columns.h"
#include "profile/span.h"
#include "ui/stdio/grid.h"

#define TARGET_WIDTH 32

struct sheet {
	const struct diff_event *event;
	vec_diff_column columns;
};

static struct grid_column sheet_column(const void *context, size_t index)
{
	const struct sheet *sheet = context;
	const struct diff_column *column = &sheet->columns.items[index];

	return (struct grid_column){ column->header, column->numeric, column->is_key };
}

static const char *sheet_cell(const void *context, size_t number, size_t index, struct cell *cell)
{
	static const char *const colors[CHANGE_NONE + 1] = {
		[CHANGE_WORSE] = COLOR_RED, [CHANGE_BETTER] = COLOR_GREEN
	};
	const struct sheet *sheet = context;
	const struct diff_column *column = &sheet->columns.items[index];
	const struct diff_row *row = &sheet->event->rows.items[number];

	diff_column__format(column, sheet->event, row, cell);
	return column->shows_change ? colors[row->change] : NULL;
}

static bool is_inferred(const struct diff_row *row)
{
	return row->entries[SIDE_OLD].inferred || row->entries[SIDE_NEW].inferred;
}

static bool sheet_inferred(const void *context, size_t number)
{
	const struct sheet *sheet = context;

	return is_inferred(&sheet->event->rows.items[number]);
}

static void write_rows(FILE *out, const struct diff_event *event, const struct text_style *style)
{
	struct sheet sheet = { event, diff_columns__of(event, FOR_PEOPLE) };
	struct grid_source source = { &sheet,	    event->shown, sheet.columns.len,
				      sheet_column, sheet_cell,	  sheet_inferred };

	grid__write_source(out, &source, style,
			   view__is_default(event->diff->view) ? REPORT_WIDTH : 0);
	vec_free(&sheet.columns);
}

static const char *unit_phrase(const struct diff_event *event)
{
	if (strcmp(event->unit, "cycles") == 0)
		return "cycles of latency";
	return diff_event__side(event, SIDE_NEW)->counts_time ? "of CPU time" : event->unit;
}

static void write_run(FILE *out, const struct diff_event *event, enum side side)
{
	const struct hist *hist = &event->sides[side];
	const struct capture_info *info = &hist->profile->info;
	AUTO_FREE char *printable = text__printable(info->target ?: "");
	AUTO_FREE char *target = text__shorten(printable, TARGET_WIDTH);
	char text[COMMENT_BYTES];
	struct writer writer = writer__over(text, sizeof(text));

	if (*target)
		writer__add(&writer, "%s, ", target);
	if (info->duration)
		writer__add(&writer, "%.2f s, ", (double)info->duration / NS_PER_SECOND);
	writer__add(&writer, "%" PRIu64 " sample%s, %" PRIu64 " lost, %s %s",
		    (u64)hist->whole.samples, plural(hist->whole.samples), event__lost(hist->event),
		    diff_event__cost_text(event, event->trial.whole[side].cost).text,
		    unit_phrase(event));
	if (event->diff->basis == BASIS_OPERATIONS)
		writer__add(&writer, ", %.10g ops", event->trial.work[side]);
	comment(out, "%s: %s", side == SIDE_OLD ? "Old" : "New", text);
	if (info->span.windows)
		comment(out, "     %s", time_span__text(&info->span).text);
}

static void write_total(FILE *out, const struct diff_event *event)
{
	const struct view *view = event->diff->view;
	const struct diff_row *total = &event->total;
	enum basis basis = event->diff->basis;
	bool of_ranges = diff__is_of_ranges(event->diff);
	const char *verdict = change__name(total->change);
	char no_change[64];

	snprintf(no_change, sizeof(no_change), "not significant (that takes over %.0f%%)",
		 100 * (event->least_total_ratio - 1));
	if (!event->judges_total)
		verdict = basis == BASIS_OPERATIONS
				  ? "not judged"
				  : "not judged, as the work done is unknown (see --ops)";
	comment(out, "Total%s%s: %s -> %s (%s%s): %s",
		view__has_filters(view) ? " within the filters" : "",
		basis == BASIS_OPERATIONS ? " per operation"
		: of_ranges		  ? " per second"
					  : "",
		diff_row__cost_text(event, total, SIDE_OLD).text,
		diff_row__cost_text(event, total, SIDE_NEW).text,
		diff_row__cost_change_text(event, total).text,
		basis == BASIS_SECONDS && !of_ranges ? " per second" : "", verdict ?: no_change);
}

static void write_header(FILE *out, const struct diff_event *event)
{
	enum basis basis = event->diff->basis;
	size_t counts[CHANGE_NONE + 1] = {};

	vec_for_each(row, &event->rows)
		counts[row->change]++;
	comment(out, "Diff of event '%s'", diff_event__side(event, SIDE_NEW)->name);
	for (enum side side = 0; side < SIDES; side++)
		write_run(out, event, side);
	write_total(out, event);
	comment(out, "Rows: %zu worse, %zu better, %zu share only, %zu not significant",
		counts[CHANGE_WORSE], counts[CHANGE_BETTER], counts[CHANGE_SHARE],
		counts[CHANGE_NONE]);
	comment(out, "Verdicts are on %s, and need a change of over %.0f%%.%s",
		basis == BASIS_OPERATIONS ? "cost per operation" : "each row against the others",
		100 * (event->trial.least_ratio - 1),
		basis == BASIS_SECONDS ? " Change is per second." : "");
	fputs("#\n", out);
}

static void write_footer(FILE *out, const struct diff_event *event, const struct text_style *style)
{
	size_t omitted = event->rows.len - event->shown, significant = 0;
	bool share_only = false, other = false, inferred = false;

	for (size_t i = 0; i < event->rows.len; i++) {
		const struct diff_row *row = &event->rows.items[i];
		bool shown = i < event->shown;

		significant += !shown && row->change != CHANGE_NONE;
		share_only |= shown && row->change == CHANGE_SHARE;
		other |= shown && row->is_other;
		inferred |= shown && is_inferred(row);
	}
	if (omitted)
		comment(out, "%zu more row%s (%zu significant): --limit 0%s", omitted,
			plural(omitted), significant,
			event->diff->view->percent_limit > 0 ? " --percent-limit 0" : "");
	if (!event->rows.len &&
	    (event->sides[SIDE_OLD].whole.samples || event->sides[SIDE_NEW].whole.samples))
		comment(out, "No row matches the filters.");
	if (share_only)
		comment(out, "share only: its share moved because the total did, and its own cost "
			     "did not follow.");
	if (other)
		comment(out,
			OTHER_ROW_NAME " is user code at no memory access, such as arithmetic.");
	if (inferred && !style->separator)
		comment(out, INFERRED_FOOTNOTE);
}

void diff__write_text(FILE *out, const struct diff *diff, const struct text_style *style)
{
	vec_for_each(event, &diff->events) {
		if (event != diff->events.items)
			fputc('\n', out);
		write_header(out, event);
		if (event->shown)
			write_rows(out, event, style);
		write_footer(out, event, style);
	}
	vec_for_each(warning, &diff->warnings)
		comment(out, "Warning: %s", *warning);
	vec_for_each(note, &diff->notes)
		comment(out, "%s", *note);
}
