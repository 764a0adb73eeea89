#include "ui/tui/hist_table.h"

#include "base/text.h"
#include "ui/stdio/grid.h"

/* A column is left out rather than cut to less. */
#define NARROWEST 16
/* For the count of those left out: " +3>". */
#define MORE_WIDTH 4
#define PLAIN_WORTH 4
#define CHOSEN_WORTH 7
#define FIRST_KEY_WORTH 9

/* Where room is short, the column of least worth goes first. */
static const struct {
	const char *name;
	unsigned worth;
} worths[] = {
	{ "overhead", 9 }, { "symbol", 8 },	  { "symbol_iaddr", 8 }, { "variable", 6 },
	{ "mem", 6 },	   { "symbol_daddr", 5 }, { "container", 5 },	 { "comm", 5 },
	{ "samples", 3 },  { "dso_daddr", 2 },	  { "snoop", 1 },	 { "tlb", 1 },
	{ "locked", 1 },   { "blocked", 1 },	  { "typeoff", 6 },	 { "footprint", 5 },
};

void hist_table__free(struct hist_table *table)
{
	vec_free(&table->columns);
	table->has_marks = false;
}

/* A feed can bring a second program or container, and with it another column. */
static void follow_layout(struct hist_table *table, const vec_column *shown)
{
	bool same = table->columns.len == shown->len;

	for (size_t i = 0; same && i < shown->len; i++)
		same = table->columns.items[i].column == shown->items[i];
	if (same)
		return;
	hist_table__free(table);
	vec_for_each(column, shown)
		vec_push(&table->columns, (struct table_column){
						  .column = *column,
						  .natural = strlen((*column)->header),
					  });
}

/* Adds the printable texts of an entry's cells. */
static void measure(struct hist_table *table, const struct entry *entry, vec_string *texts)
{
	table->has_marks |= entry->inferred;
	vec_for_each(column, &table->columns) {
		char text[CELL_SHOWN_SIZE];
		struct cell cell;
		size_t width;

		column__format(column->column, entry, &cell);
		vec_push(texts, text__printable(cell__shown(&cell, text)));
		width = text__width(texts->items[texts->len - 1]);
		column->natural = MAX(column->natural, width);
		column->has_values |= cell.kind != CELL_UNKNOWN;
	}
}

static unsigned worth_of(const struct table_column *column, const struct view *view)
{
	bool chosen = vec_contains(&view->sort, column->column) ||
		      vec_contains(&view->fields, column->column);
	unsigned worth = PLAIN_WORTH;

	array_for_each(known, worths)
		worth = strcmp(known->name, column->column->name) == 0 ? known->worth : worth;
	if (view->sort.len && !view->sort_extends && view->sort.items[0] == column->column)
		return FIRST_KEY_WORTH;
	if (chosen)
		return MAX(worth, CHOSEN_WORTH);
	return column->has_values ? worth : 0;
}

static size_t total_width(const struct hist_table *table)
{
	size_t total = table->has_marks ? strlen(INFERRED_MARK) : 0;

	vec_for_each(column, &table->columns)
		total += column->width ? column->width + GRID_GAP : 0;
	return total - MIN(total, GRID_GAP);
}

static size_t count_hidden(const struct hist_table *table)
{
	size_t count = 0;

	vec_for_each(column, &table->columns)
		count += !column->width;
	return count;
}

static void hide_one(struct hist_table *table, const struct view *view)
{
	struct table_column *least = NULL;

	vec_for_each(column, &table->columns) {
		if (column->width && (!least || worth_of(column, view) <= worth_of(least, view)))
			least = column;
	}
	if (least)
		least->width = 0;
}

/* A symbol gets half as much again as any other text. */
static size_t felt_width(const struct table_column *column)
{
	return column->width * (text__starts_with(column->column->name, "symbol") ? 2 : 3);
}

/* The narrowest of those that are cut. False if none is. */
static bool widen_one(struct hist_table *table)
{
	struct table_column *narrowest = NULL;

	vec_for_each(column, &table->columns) {
		if (column->width && column->width < column->natural &&
		    (!narrowest || felt_width(column) < felt_width(narrowest)))
			narrowest = column;
	}
	if (narrowest)
		narrowest->width++;
	return narrowest;
}

static void fit(struct hist_table *table, const struct view *view, size_t room)
{
	vec_for_each(column, &table->columns) {
		if (!(column->column->flags & COLUMN_NUMERIC))
			column->width = MIN(column->natural, NARROWEST);
	}
	if (total_width(table) > room)
		room -= MIN(room, MORE_WIDTH);
	while (total_width(table) > room && count_hidden(table) + 2 < table->columns.len)
		hide_one(table, view);
	while (total_width(table) < room && widen_one(table))
		continue;
}

static void draw_cell(struct pen *pen, const struct table_column *column, const char *text)
{
	AUTO_FREE char *fitted = text__shorten(text, column->width);
	int end = pen->column + (int)column->width;

	if (column->column->flags & COLUMN_NUMERIC)
		pen__pad(pen, end - (int)text__width(fitted));
	pen__text(pen, fitted);
	pen->tint = TINT_PLAIN;
	pen__pad(pen, end + GRID_GAP);
}

static void draw_heading(const struct hist_table *table, struct pen pen)
{
	pen.bold = true;
	vec_for_each(column, &table->columns) {
		if (column->width)
			draw_cell(&pen, column, column->column->header);
	}
	if (count_hidden(table)) {
		char more[32];

		pen.column = pen.end - snprintf(more, sizeof(more), "+%zu>", count_hidden(table));
		pen__text(&pen, more);
	}
}

static void draw_row(const struct hist_table *table, const struct entry *entry, char *const *texts,
		     struct pen pen)
{
	const struct column *overhead = columns__named("overhead");

	vec_for_each(column, &table->columns) {
		if (!column->width)
			continue;
		if (column->column == overhead && entry->overhead >= WARM_PERCENT)
			pen.tint = entry->overhead >= HOT_PERCENT ? TINT_HOT : TINT_WARM;
		draw_cell(&pen, column, texts[column - table->columns.items]);
	}
	if (entry->inferred) {
		pen.column -= GRID_GAP;
		pen__text(&pen, INFERRED_MARK);
	}
	pen__pad(&pen, pen.end);
}

void hist_table__draw(struct hist_table *table, const struct roster *roster, struct scroll *scroll,
		      const struct terminal *terminal, struct box box, struct gap gap)
{
	size_t rows = MIN(scroll->rows, scroll->count - scroll->top);
	CLEANUP(vec_string__free) vec_string texts = {};
	struct pen pen = pen__in(terminal, box, 0);

	follow_layout(table, &roster->hist.layout.shown);
	for (size_t row = 0; row < rows; row++)
		measure(table, ranking__at(&roster->ranking, scroll->top + row), &texts);
	vec_for_each(column, &table->columns)
		column->width = column->natural;
	scroll__fit_width(scroll, total_width(table), box.columns);
	if (!scroll->shift)
		fit(table, roster->grouping.view, box.columns);
	pen.column -= (int)scroll->shift;
	draw_heading(table, pen);
	for (size_t row = 0; row < rows; row++) {
		size_t line = row + (scroll->top + row > scroll->selected ? gap.lines : 0);

		if (line < gap.skipped)
			continue;
		pen = pen__in(terminal, box, (int)(line - gap.skipped) + 1);
		pen.column -= (int)scroll->shift;
		pen.reverse = scroll->top + row == scroll->selected && !gap.has_cursor;
		draw_row(table, ranking__at(&roster->ranking, scroll->top + row),
			 &texts.items[row * table->columns.len], pen);
	}
}
