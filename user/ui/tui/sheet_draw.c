#include "base/text.h"
#include "ui/tui/sheet.h"

/* The notes get one row in so many. */
#define ROWS_PER_NOTE_ROW 7
/* A name up to this wide is never cut. */
#define SHORT_NAME_WIDTH 24

enum arrow_part {
	ARROW_NONE,
	ARROW_SHAFT,
	ARROW_TAIL_UP,
	ARROW_TAIL_DOWN,
	ARROW_HEAD_UP,
	ARROW_HEAD_DOWN,
	ARROW_EXIT_UP, /* the target is off the screen */
	ARROW_EXIT_DOWN,
	ARROW_TO_ITSELF,
};

/* clang-format off */
/* In ASCII, and in Unicode. */
static const char *const arrow_parts[][2] = {
	[ARROW_NONE] = { "   ", "   " },
	[ARROW_SHAFT] = { " | ", " │ " },
	[ARROW_TAIL_UP] = { " +-", " └─" },
	[ARROW_TAIL_DOWN] = { " +-", " ┌─" },
	[ARROW_HEAD_UP] = { " +>", " ┌→" },
	[ARROW_HEAD_DOWN] = { " +>", " └→" },
	[ARROW_EXIT_UP] = { " ^ ", " ↑ " },
	[ARROW_EXIT_DOWN] = { " v ", " ↓ " },
	[ARROW_TO_ITSELF] = { " ->", " ─→" },
};
/* clang-format on */

static enum arrow_part arrow_at(const struct sheet *sheet, size_t item)
{
	const struct line *jump = &sheet->annotation->lines.items[sheet__selected(sheet)];
	const struct scroll *scroll = &sheet->scroll;
	size_t from = scroll->selected, to;

	if (jump->kind != LINE_CODE || jump->target_line == NO_LINE)
		return ARROW_NONE;
	to = sheet__item_of(sheet, jump->target_line);
	if (item < MIN(from, to) || item > MAX(from, to))
		return ARROW_NONE;
	if (item == from)
		return to == from ? ARROW_TO_ITSELF : to < from ? ARROW_TAIL_UP : ARROW_TAIL_DOWN;
	if (item == to)
		return to < from ? ARROW_HEAD_UP : ARROW_HEAD_DOWN;
	if (item == scroll->top)
		return ARROW_EXIT_UP;
	return item == scroll->top + scroll->rows - 1 ? ARROW_EXIT_DOWN : ARROW_SHAFT;
}

/* Where the long name begins that an instruction refers to; the end of the text if it has none. */
static size_t long_name_in(const struct tinted *text, const struct line *line)
{
	const char *instruction = NULL;

	if (line->kind == LINE_CODE && line->refers_to && line->text && line->reference.name &&
	    text__width(line->reference.name) > SHORT_NAME_WIDTH)
		instruction = strstr(text->text + text->margin, line->text);
	return instruction ? instruction - text->text + strlen(line->text) : strlen(text->text);
}

/*
 * The figures stay while the rest scrolls sideways, unless they take over half of the width. Until
 * it does, the text from byte `name` on is cut to fit: its end has the offset, the op and the data.
 */
static void draw_line(struct pen pen, const struct tinted *line, size_t name, enum arrow_part arrow,
		      int shift)
{
	size_t margin = text__width(line->text) - text__width(line->text + line->margin);
	bool pinned = 2 * (int)(margin + ARROW_COLUMNS) <= pen.end;

	pen.column -= pinned ? 0 : shift;
	pen__tinted(&pen, line, 0, line->margin);
	pen__text(&pen, arrow_parts[arrow][pen.terminal->unicode]);
	if (pinned) {
		pen.left = pen.column;
		pen.column -= shift;
	}
	pen__tinted(&pen, line, line->margin, shift ? sizeof(line->text) : name);
	if (!shift)
		pen__tinted_ends(&pen, line, name);
	pen__pad(&pen, pen.end);
}

static void draw_lines(struct sheet *sheet, const struct terminal *terminal, struct box box)
{
	struct scroll *scroll = &sheet->scroll;
	struct pen pen = pen__in(terminal, box, 0);
	size_t end, widest;
	struct tinted line;

	scroll__fit(scroll, sheet->shown.len, box.rows - 1);
	end = MIN(scroll->top + scroll->rows, scroll->count);
	listing__header(sheet->listing, &line);
	widest = text__width(line.text);
	for (size_t item = scroll->top; scroll->shift && item < end; item++) {
		listing__line(sheet->listing, sheet->shown.items[item], &line);
		widest = MAX(widest, text__width(line.text));
	}
	scroll__fit_width(scroll, widest + ARROW_COLUMNS, box.columns);

	listing__header(sheet->listing, &line);
	pen.bold = true;
	draw_line(pen, &line, strlen(line.text), ARROW_NONE, (int)scroll->shift);
	for (size_t item = scroll->top; item < end; item++) {
		u32 index = sheet->shown.items[item];

		pen = pen__in(terminal, box, 1 + (int)(item - scroll->top));
		pen.reverse = item == scroll->selected;
		listing__line(sheet->listing, index, &line);
		draw_line(pen, &line, long_name_in(&line, &sheet->annotation->lines.items[index]),
			  arrow_at(sheet, item), (int)scroll->shift);
	}
}

/* At the bottom of a box. Returns the rows that they took. */
static int draw_notes(const struct sheet *sheet, const struct tui *tui, struct box box)
{
	CLEANUP(vec_string__free) vec_string lines = {};
	size_t spare = box.rows - MIN(sheet->shown.len + 1, (size_t)box.rows);
	size_t rows = MAX(spare, (size_t)box.rows / ROWS_PER_NOTE_ROW);
	char key[KEY_NAME_BYTES];

	vec_for_each(note, &sheet->annotation->notes)
		draw__wrap(*note, box.columns, 0, &lines);
	rows = MIN(rows, lines.len);
	for (size_t i = 0; i < rows; i++) {
		struct pen pen = pen__in(tui->terminal, box, box.rows - (int)(rows - i));
		struct pen measure = { .terminal = tui->terminal };

		pen__text(&pen, lines.items[i]);
		if (i + 1 < rows || rows == lines.len ||
		    !keymap__name(&tui->keymap, ACTION_DETAILS, key))
			continue;
		pen__print(&measure, ".. (%s: more)", key);
		pen.column = MIN(pen.column, pen.end - measure.column);
		pen__print(&pen, ".. (%s: more)", key);
		pen__pad(&pen, pen.end);
	}
	return (int)rows;
}

/* A long name gives way to the figures that follow it. */
static void draw_title(const struct annotation *annotation, const struct terminal *terminal)
{
	AUTO_FREE char *title = listing__title(annotation);
	AUTO_FREE char *name = text__printable(annotation->name ?: "");
	const char *rest = title + (text__starts_with(title, name) ? strlen(name) : 0);
	int room = MAX(terminal->columns - (int)text__width(rest), terminal->columns * 2 / 5);
	AUTO_FREE char *cut = text__shorten(rest == title ? "" : name, MAX(room, SHORT_NAME_WIDTH));
	AUTO_FREE char *fitted = alloc__zeroed(strlen(cut) + strlen(rest) + 1, 1);

	stpcpy(stpcpy(fitted, cut), rest);
	draw__title(terminal, fitted, NULL);
}

void sheet__draw(struct sheet *sheet, const struct tui *tui)
{
	struct box box = draw__body(tui->terminal);

	draw_title(sheet->annotation, tui->terminal);
	box.rows -= draw_notes(sheet, tui, box);
	draw_lines(sheet, tui->terminal, box);
}
