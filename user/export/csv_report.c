#include "export/csv_report.h"

#include "export/csv.h"
#include "hist/hist.h"

static void format_granularity(const struct entry *entry, struct cell *cell)
{
	cell__set_text(cell, grain__name(entry->grain));
}

static const struct column granularity = { .name = "granularity", .format = format_granularity };

/* The columns in which one event has values: the members of its rows in JSON. */
static vec_column columns_of(const struct layout *layout, const struct view *view)
{
	static const char *const totals[] = { "overhead", "samples", "period", "weight" };
	vec_column columns = {};

	if (!view->fields.len || view->fields_extend) {
		array_for_each(name, totals)
			vec_push_once(&columns, columns__named(*name));
	}
	vec_for_each(column, &layout->shown)
		vec_push_once(&columns, *column);
	if (layout->flags & COLUMN_DATA)
		vec_push_once(&columns, columns__named("inferred"));
	if (layout->flags & COLUMN_ADDRESS)
		vec_push_once(&columns, &granularity);
	return columns;
}

/* Readers that go by position find the other default columns where they have always been. */
static void move_details_last(vec_column *columns, const struct view *view)
{
	const u32 details = COLUMN_TYPE | COLUMN_ALLOCS | COLUMN_FOOTPRINT;
	size_t at = 0;

	if (view__flags(view) & details)
		return;
	for (size_t left = columns->len; left; left--) {
		const struct column *column = columns->items[at];

		if (column->flags & details) {
			vec_remove(columns, at, 1);
			vec_push(columns, column);
		} else {
			at++;
		}
	}
}

static vec_column columns_of_all(const struct profile *profile, const struct view *view)
{
	vec_column all = {};

	vec_for_each(event, &profile->events) {
		CLEANUP(layout__free)
		struct layout layout = layout__of(view, profile, *event, true);
		AUTO_VEC vec_column own = columns_of(&layout, view);

		vec_for_each(column, &own)
			vec_push_once(&all, *column);
	}
	move_details_last(&all, view);
	return all;
}

static void write_rows(FILE *out, const struct hist *hist, const struct view *view,
		       const vec_column *all)
{
	AUTO_VEC vec_column own = columns_of(&hist->layout, view);
	struct cell cell;

	for (size_t i = 0; i < hist->shown && !ferror(out); i++) {
		csv__write_text(out, hist->event->name);
		vec_for_each(column, all) {
			fputc(',', out);
			/* The rows of an entry need not agree on another event's key. */
			if (!vec_contains(&own, *column))
				continue;
			column__format(*column, &hist->entries.items[i], &cell);
			csv__write_cell(out, &cell);
		}
		fputs(CSV_LINE_END, out);
	}
}

void csv__write_report(FILE *out, const struct profile *profile, const struct view *view)
{
	AUTO_VEC vec_column all = columns_of_all(profile, view);

	fputs("event", out);
	vec_for_each(column, &all)
		fprintf(out, ",%s", (*column)->name);
	fputs(CSV_LINE_END, out);
	vec_for_each(event, &profile->events) {
		CLEANUP(hist__free) struct hist hist = hist__build(profile, *event, view, true, 0);

		write_rows(out, &hist, view, &all);
	}
}
