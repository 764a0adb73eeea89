#include "ui/stdio/grid.h"

#include "analysis/annotation.h"
#include "base/text.h"
#include "ui/stdio/callers.h"

/* No column is cut to less while another has more. */
#define READABLE_WIDTH 20
#define WIDEST_MEMBER 48
#define NARROWEST_TYPE 8

struct grid {
	FILE *out;
	const struct grid_source *source;
	const struct text_style *style;
	size_t count;
	size_t hot_rows; /* the first so many are the last to be cut */
	size_t member;	 /* the column of `typeoff`, or SIZE_MAX */
	size_t *widths;
	bool cut;
	const struct callers_view *callers; /* optional; the source's context is then a hist */
	bool hides_callers;
};

/* A new string. */
static char *cell_text(const struct grid *grid, size_t row, size_t index, const char **color)
{
	char text[CELL_SHOWN_SIZE];
	struct cell cell;

	*color = grid->source->cell(grid->source->context, row, index, &cell);
	return text__printable(cell__shown(&cell, text));
}

static struct grid_column column_at(const struct grid *grid, size_t index)
{
	return grid->source->column(grid->source->context, index);
}

static size_t width_of(const struct grid *grid, size_t index, size_t rows)
{
	size_t most = strlen(column_at(grid, index).header);

	for (size_t row = 0; row < rows; row++) {
		const char *color;
		AUTO_FREE char *text = cell_text(grid, row, index, &color);
		size_t width = text__width(text);

		most = MAX(most, width);
	}
	return most;
}

static size_t excess(const struct grid *grid, size_t index, const size_t *floors)
{
	size_t width = grid->widths[index];

	return width > floors[index] ? width * column_at(grid, index).give : 0;
}

/* Returns how much of `surplus` is left. */
static size_t cut_towards(struct grid *grid, const size_t *floors, size_t surplus)
{
	for (; surplus; surplus--) {
		size_t widest = 0;

		for (size_t i = 1; i < grid->count; i++)
			widest = excess(grid, i, floors) >= excess(grid, widest, floors) ? i
											 : widest;
		if (!excess(grid, widest, floors))
			break;
		grid->widths[widest]--;
		grid->cut = true;
	}
	return surplus;
}

static void measure(struct grid *grid, size_t max_width)
{
	AUTO_FREE size_t *floors = alloc__zeroed(grid->count, sizeof(*floors));
	size_t total = strlen(INFERRED_MARK), surplus;

	for (size_t i = 0; i < grid->count; i++) {
		grid->widths[i] = width_of(grid, i, grid->source->rows);
		if (max_width && i == grid->member) {
			grid->cut |= grid->widths[i] > WIDEST_MEMBER;
			grid->widths[i] = MIN(grid->widths[i], WIDEST_MEMBER);
			total += MIN(GRID_GAP + grid->widths[i], MEMBER_WIDTH);
		} else {
			total += GRID_GAP + grid->widths[i];
		}
	}
	if (!max_width || total <= max_width)
		return;
	for (size_t i = 0; i < grid->count; i++) {
		floors[i] = width_of(grid, i, grid->hot_rows);
		floors[i] = MAX(floors[i], READABLE_WIDTH);
	}
	surplus = cut_towards(grid, floors, total - max_width);
	for (size_t i = 0; i < grid->count; i++)
		floors[i] = MAX(strlen(column_at(grid, i).header), READABLE_WIDTH);
	surplus = cut_towards(grid, floors, surplus);
	for (size_t i = 0; i < grid->count; i++)
		floors[i] = strlen(column_at(grid, i).header);
	cut_towards(grid, floors, surplus);
}

/* "struct vertex..20 (out)" would read as another offset, so it is the type's name that is cut. */
static char *shorten_member(const char *text, size_t width)
{
	const char *offset = strstr(text, " +0x");
	AUTO_FREE char *type = NULL;
	AUTO_FREE char *cut = NULL;
	AUTO_FREE char *whole = NULL;

	if (!offset || text__width(text) <= width)
		return text__shorten(text, width);
	type = alloc__string(text);
	type[offset - text] = '\0';
	cut = text__shorten(type, width - MIN(text__width(offset), width - NARROWEST_TYPE));
	whole = alloc__zeroed(strlen(cut) + strlen(offset) + 1, 1);
	stpcpy(stpcpy(whole, cut), offset);
	return text__shorten(whole, width);
}

static void write_cell(const struct grid *grid, size_t index, const char *text, const char *color,
		       bool ends_line)
{
	AUTO_FREE char *fitted = NULL;
	bool numeric = column_at(grid, index).numeric;
	int padding;

	if (grid->style->separator) {
		text__write_separated(grid->out, grid->style->separator, index == 0, text);
		return;
	}
	fitted =
		(index == grid->member ? shorten_member : text__shorten)(text, grid->widths[index]);
	padding = (int)(grid->widths[index] - text__width(fitted));
	fprintf(grid->out, "%*s%s%s%s%*s", (index ? GRID_GAP : 0) + (numeric ? padding : 0), "",
		color ?: "", fitted, color ? "\033[m" : "", numeric || ends_line ? 0 : padding, "");
}

static void write_heading(const struct grid *grid)
{
	fputs("# ", grid->out);
	for (size_t i = 0; i < grid->count; i++)
		write_cell(grid, i, column_at(grid, i).header, NULL, i + 1 == grid->count);
	fputc('\n', grid->out);
	if (grid->style->separator)
		return;
	for (size_t i = 0; i < grid->count; i++) {
		fputs(i ? "  " : "# ", grid->out);
		for (size_t dot = 0; dot < grid->widths[i]; dot++)
			fputc('.', grid->out);
	}
	fputc('\n', grid->out);
}

static void write_row(const struct grid *grid, size_t row)
{
	bool padded = !grid->style->separator;
	bool marked = padded && grid->source->inferred(grid->source->context, row);

	if (padded)
		fputs(grid->style->commented ? "# " : "  ", grid->out);
	for (size_t i = 0; i < grid->count; i++) {
		const char *color;
		AUTO_FREE char *text = cell_text(grid, row, i, &color);

		write_cell(grid, i, text, grid->style->color ? color : NULL, i + 1 == grid->count);
	}
	fputs(marked ? INFERRED_MARK "\n" : "\n", grid->out);
}

static void write_grid(struct grid grid, size_t max_width)
{
	AUTO_FREE size_t *widths = alloc__zeroed(grid.source->columns, sizeof(*widths));

	grid.count = grid.source->columns;
	grid.widths = widths;
	if (!grid.style->separator)
		measure(&grid, max_width);
	write_heading(&grid);
	for (size_t row = 0; row < grid.source->rows && !ferror(grid.out); row++) {
		const struct hist *hist = grid.source->context;

		write_row(&grid, row);
		if (grid.callers)
			grid.hides_callers |= callers__write(
				grid.out, hist, &hist->entries.items[row], grid.callers);
	}
	if (grid.hides_callers)
		fputs("# Some callers are left out: --caller-limit 0 prints all.\n", grid.out);
	if (grid.cut && !grid.style->commented)
		fputs("# Names are cut to fit; with -s or -F (such as -F +dso) they are whole.\n",
		      grid.out);
}

void grid__write_source(FILE *out, const struct grid_source *source, const struct text_style *style,
			size_t max_width)
{
	write_grid((struct grid){ out, source, style, .member = SIZE_MAX }, max_width);
}

static struct grid_column hist_column(const void *context, size_t index)
{
	const struct hist *hist = context;
	const struct column *column = hist->layout.shown.items[index];
	struct grid_column shape = { column->header, column->flags & COLUMN_NUMERIC, 3 };

	/* A name is worth more than an instruction's operands. */
	if (strcmp(column->name, "symbol_iaddr") == 0 || (column->flags & COLUMN_ALLOCS))
		shape.give = 2;
	if (strcmp(column->name, "typeoff") == 0)
		shape.give = 0;
	if (strcmp(column->name, "comm") == 0)
		shape.give = 5;
	if (strcmp(column->name, "insn") == 0)
		shape.give = 4;
	return shape;
}

static const char *hist_cell(const void *context, size_t row, size_t index, struct cell *cell)
{
	const struct hist *hist = context;
	const struct column *column = hist->layout.shown.items[index];
	const struct entry *entry = &hist->entries.items[row];

	column__format(column, entry, cell);
	if (entry->overhead < WARM_PERCENT || column != columns__named("overhead"))
		return NULL;
	return entry->overhead >= HOT_PERCENT ? COLOR_RED : COLOR_GREEN;
}

static bool hist_inferred(const void *context, size_t row)
{
	const struct hist *hist = context;

	return hist->entries.items[row].inferred;
}

void grid__write(FILE *out, const struct hist *hist, const struct text_style *style,
		 size_t max_width, const struct callers_view *callers)
{
	struct grid_source source = { hist,	   hist->shown, hist->layout.shown.len,
				      hist_column, hist_cell,	hist_inferred };
	struct grid grid = { out, &source, style, .member = SIZE_MAX, .callers = callers };

	while (grid.hot_rows < hist->shown &&
	       hist->entries.items[grid.hot_rows].overhead >= HOT_PERCENT)
		grid.hot_rows++;
	for (size_t i = 0; i < source.columns; i++) {
		if (hist->layout.shown.items[i] == columns__named("typeoff"))
			grid.member = i;
	}
	write_grid(grid, max_width);
}
