#include "ui/stdio/grid.h"

#include "base/text.h"
#include "profile/data_src.h"

#define GAP 2
#define INFERRED_MARK " *"
#define HOT_PERCENT 5.0
#define WARM_PERCENT 0.5

struct grid {
	FILE *out;
	const struct hist *hist;
	const struct text_style *style;
	size_t count;
	size_t *widths;
	bool cut;
};

/* A new string. */
static char *cell_text(const struct column *column, const struct entry *entry)
{
	char text[CELL_TEXT_SIZE + 64];
	struct cell cell;

	column__format(column, entry, &cell);
	snprintf(text, sizeof(text), "%s%s%s", cell.prefix,
		 cell.kind == CELL_UNKNOWN ? NOT_AVAILABLE : cell.text, cell.suffix);
	return text__printable(text);
}

static const struct column *column_at(const struct grid *grid, size_t index)
{
	return grid->hist->layout.shown.items[index];
}

/* How readily a column gives up width. A name is worth more than an instruction's operands. */
static size_t excess(const struct grid *grid, size_t index)
{
	const struct column *column = column_at(grid, index);

	if (grid->widths[index] <= strlen(column->header))
		return 0;
	if (column == columns__named("symbol_iaddr"))
		return grid->widths[index] * 2;
	return grid->widths[index] * (column == columns__named("insn") ? 4 : 3);
}

static void measure(struct grid *grid, size_t max_width)
{
	size_t total = strlen(INFERRED_MARK);

	for (size_t i = 0; i < grid->count; i++) {
		grid->widths[i] = strlen(column_at(grid, i)->header);
		for (size_t row = 0; row < grid->hist->shown; row++) {
			AUTO_FREE char *text =
				cell_text(column_at(grid, i), &grid->hist->entries.items[row]);
			size_t width = text__width(text);

			grid->widths[i] = MAX(grid->widths[i], width);
		}
		total += GAP + grid->widths[i];
	}
	for (; max_width && total > max_width; total--) {
		size_t widest = 0;

		for (size_t i = 1; i < grid->count; i++)
			widest = excess(grid, i) >= excess(grid, widest) ? i : widest;
		grid->widths[widest]--;
		grid->cut = true;
	}
}

/* Whatever splits the line at the separator must find none inside a value. */
static void write_separated(const struct grid *grid, size_t index, const char *text)
{
	const char *separator = grid->style->separator, *found;

	if (index)
		fputs(separator, grid->out);
	while ((found = strstr(text, separator))) {
		fprintf(grid->out, "%.*s%c", (int)(found - text), text,
			strchr(separator, '.') ? '_' : '.');
		text = found + strlen(separator);
	}
	fputs(text, grid->out);
}

static void write_cell(const struct grid *grid, size_t index, const char *text, const char *color,
		       bool ends_line)
{
	AUTO_FREE char *fitted = NULL;
	bool numeric = column_at(grid, index)->flags & COLUMN_NUMERIC;
	int padding;

	if (grid->style->separator) {
		write_separated(grid, index, text);
		return;
	}
	fitted = text__shorten(text, grid->widths[index]);
	padding = (int)(grid->widths[index] - text__width(fitted));
	fprintf(grid->out, "%*s%s%s%s%*s", (index ? GAP : 0) + (numeric ? padding : 0), "",
		color ?: "", fitted, color ? "\033[m" : "", numeric || ends_line ? 0 : padding, "");
}

static void write_heading(const struct grid *grid)
{
	fputs("# ", grid->out);
	for (size_t i = 0; i < grid->count; i++)
		write_cell(grid, i, column_at(grid, i)->header, NULL, i + 1 == grid->count);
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

static const char *color_of(const struct grid *grid, size_t index, const struct entry *entry)
{
	if (!grid->style->color || column_at(grid, index) != columns__named("overhead") ||
	    entry->overhead < WARM_PERCENT)
		return NULL;
	return entry->overhead >= HOT_PERCENT ? "\033[31m" : "\033[32m";
}

static void write_row(const struct grid *grid, const struct entry *entry)
{
	bool padded = !grid->style->separator, marked = padded && entry->inferred;

	if (padded)
		fputs(grid->style->commented ? "# " : "  ", grid->out);
	for (size_t i = 0; i < grid->count; i++) {
		AUTO_FREE char *text = cell_text(column_at(grid, i), entry);

		write_cell(grid, i, text, color_of(grid, i, entry), i + 1 == grid->count);
	}
	fputs(marked ? INFERRED_MARK "\n" : "\n", grid->out);
}

void grid__write(FILE *out, const struct hist *hist, const struct text_style *style,
		 size_t max_width)
{
	AUTO_FREE size_t *widths = alloc__zeroed(hist->layout.shown.len, sizeof(*widths));
	struct grid grid = { out, hist, style, hist->layout.shown.len, widths, false };

	if (!style->separator)
		measure(&grid, max_width);
	write_heading(&grid);
	for (size_t row = 0; row < hist->shown && !ferror(out); row++)
		write_row(&grid, &hist->entries.items[row]);
	if (grid.cut && !style->commented)
		fputs("# Names are cut to fit; with -s or -F (such as -F +dso) they are whole.\n",
		      out);
}
