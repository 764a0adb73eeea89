#define NCURSES_WIDECHAR 1

#include "ui/tui/draw.h"

#include <curses.h>
#include <stdarg.h>

#include "base/text.h"
#include "ui/tui/utf8.h"

#define CUT_MARK ".."
#define CUT_MARK_WIDTH 2

/* A tint's number is that of its colour pair. */
static const short tint_colors[] = {
	[TINT_ADDRESS] = COLOR_MAGENTA,
	[TINT_HOT] = COLOR_RED,
	[TINT_WARM] = COLOR_GREEN,
	[TINT_SOURCE] = COLOR_CYAN,
};

bool draw__set_up_colors(void)
{
	short background;

	if (!has_colors() || start_color() == ERR)
		return false;
	background = use_default_colors() == OK ? -1 : COLOR_BLACK;
	for (size_t tint = TINT_PLAIN + 1; tint < ARRAY_SIZE(tint_colors); tint++)
		init_pair((short)tint, tint_colors[tint], background);
	return true;
}

static int width_of(u32 code)
{
	char bytes[UTF8_BYTES];

	return code < 0x80 ? 1 : (int)text__width(utf8__spell(code, bytes));
}

struct pen pen__in(const struct terminal *terminal, struct box box, int row)
{
	bool inside = row >= 0 && row < box.rows && box.top + row < terminal->rows;

	return (struct pen){ .terminal = terminal,
			     .row = box.top + row,
			     .column = box.left,
			     .left = box.left,
			     .end = inside ? MIN(box.left + box.columns, terminal->columns) : 0 };
}

/* A character and its combining marks. */
static void put_cell(struct pen *pen, const wchar_t *codes, int width)
{
	bool tinted = pen->terminal->color && !pen->reverse;
	cchar_t cell;

	if (pen->column >= pen->left && pen->column + width <= pen->end) {
		setcchar(&cell, codes, (pen->reverse ? A_REVERSE : 0) | (pen->bold ? A_BOLD : 0),
			 (short)(tinted ? pen->tint : TINT_PLAIN), NULL);
		mvadd_wch(pen->row, pen->column, &cell);
	}
	pen->column += width;
}

static void put_character(struct pen *pen, const wchar_t *codes, int width)
{
	bool whole = pen->column >= pen->left && pen->column + width <= pen->end;

	if (whole && pen->terminal->unicode) {
		put_cell(pen, codes, width);
		return;
	}
	for (int i = 0; i < width; i++)
		put_cell(pen, (wchar_t[]){ !whole ? ' ' : codes[0] < 0x80 ? codes[0] : '?', 0 }, 1);
}

void pen__text(struct pen *pen, const char *text)
{
	AUTO_FREE char *printable = text__printable(text);
	const char *next = printable;
	wchar_t codes[CCHARW_MAX + 1] = {};
	int width = 0, count = 0;

	/* A character is put when the next one shows that it has no more marks. */
	while (*next) {
		u32 code = utf8__take(&next);
		int columns = width_of(code);

		if (columns) {
			if (width)
				put_character(pen, codes, width);
			width = columns;
			count = 0;
		}
		if (count < CCHARW_MAX) {
			codes[count++] = (wchar_t)code;
			codes[count] = 0;
		}
	}
	if (width)
		put_character(pen, codes, width);
}

/* The bytes of the longest start of a printable text that fits. */
static size_t bytes_within(const char *text, int columns)
{
	const char *at = text, *next = text;

	while (*next && (columns -= width_of(utf8__take(&next))) >= 0)
		at = next;
	return at - text;
}

void pen__fitted(struct pen *pen, const char *text)
{
	AUTO_FREE char *printable = text__printable(text);
	int room = pen->end - pen->column;
	size_t length = bytes_within(printable, room - CUT_MARK_WIDTH);

	if ((int)text__width(printable) <= room || !length) {
		pen__text(pen, printable);
		return;
	}
	/* The start of a number would read as another. */
	while (length && strchr("0123456789.", printable[length - 1]))
		length--;
	pen__print(pen, "%.*s" CUT_MARK, (int)length, printable);
}

void pen__print(struct pen *pen, const char *format, ...)
{
	AUTO_FREE char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	pen__text(pen, text ?: "");
}

void pen__tinted(struct pen *pen, const struct tinted *line, size_t from, size_t to)
{
	for (size_t i = 0; i < line->span_count; i++) {
		size_t end = MIN(line->spans[i].end, to);

		if (end <= from)
			continue;
		pen->tint = line->spans[i].tint;
		pen__print(pen, "%.*s", (int)(end - from), line->text + from);
		from = end;
	}
	pen->tint = TINT_PLAIN;
}

void pen__tinted_ends(struct pen *pen, const struct tinted *line, size_t from)
{
	const char *text = line->text + from;
	int room = pen->end - pen->column, width = (int)text__width(text);

	if (width > room && room > 2 * CUT_MARK_WIDTH) {
		pen__tinted(pen, line, from, from + bytes_within(text, room / 3));
		pen__text(pen, CUT_MARK);
		/* With a column to spare, for a wide character at the cut. */
		from += bytes_within(text, width - (pen->end - pen->column) + 1);
	}
	pen__tinted(pen, line, from, sizeof(line->text));
}

void pen__pad(struct pen *pen, int column)
{
	while (pen->column < column)
		put_cell(pen, L" ", 1);
}

void pen__put_cursor(const struct pen *pen)
{
	leaveok(stdscr, false);
	move(pen->row, MAX(MIN(pen->column, pen->end - 1), 0));
}

/* The end of the longest start of a printable text that fits, at a blank if there is one. */
static const char *wrap_point(const char *text, size_t columns, size_t indent)
{
	const char *at = text, *blank = NULL;

	for (size_t used = 0; *at;) {
		const char *next = at;

		if (*at == ' ' && used > indent)
			blank = at;
		used += width_of(utf8__take(&next));
		if (used > columns && at > text)
			return blank ?: at;
		at = next;
	}
	return at;
}

void draw__wrap(const char *text, size_t columns, size_t indent, vec_string *wrapped)
{
	AUTO_FREE char *printable = text__printable(text);
	const char *rest = printable;
	size_t blanks = 0;

	if (3 * indent > 2 * columns)
		indent = 0;
	do {
		const char *end = wrap_point(rest, columns - blanks, indent - blanks);
		char *line = alloc__zeroed(blanks + (end - rest) + 1, 1);

		memset(line, ' ', blanks);
		memcpy(line + blanks, rest, end - rest);
		vec_push(wrapped, line);
		rest = end + strspn(end, " ");
		blanks = indent;
	} while (*rest);
}

void draw__begin(void)
{
	erase();
	leaveok(stdscr, true);
}

void draw__end(void)
{
	curs_set(!is_leaveok(stdscr));
	refresh();
}

void draw__forget(void)
{
	curs_set(1);
	clearok(curscr, true);
}

struct box draw__body(const struct terminal *terminal)
{
	return (struct box){ 1, 0, MAX(terminal->rows - 2, 0), terminal->columns };
}

struct box draw__status_box(const struct terminal *terminal)
{
	return (struct box){ terminal->rows - 1, 0, 1, terminal->columns };
}

void draw__title(const struct terminal *terminal, const char *text, const char *right)
{
	struct pen pen = pen__in(terminal, (struct box){ 0, 0, 1, terminal->columns }, 0);
	AUTO_FREE char *ending = text__printable(right ?: "");

	pen.reverse = true;
	if (*ending)
		pen.end = MAX(pen.end - (int)text__width(ending) - 1, 0);
	pen__fitted(&pen, text);
	pen__pad(&pen, pen.end);
	pen.column = pen.end;
	pen.end = terminal->columns;
	pen__print(&pen, " %s", ending);
}

static void draw_frame_row(struct pen pen, const char *const parts[3], const char *title)
{
	int last = --pen.end;

	pen__text(&pen, parts[0]);
	if (title) {
		pen.bold = true;
		pen__print(&pen, " %s ", title);
		pen.bold = false;
	}
	while (pen.column < last)
		pen__text(&pen, parts[1]);
	pen.column = pen.end++;
	pen__text(&pen, parts[2]);
}

struct box draw__window(const struct terminal *terminal, const char *title, size_t rows,
			size_t columns)
{
	static const char *const frames[2][3][3] = {
		{ { "+", "-", "+" }, { "|", " ", "|" }, { "+", "-", "+" } },
		{ { "┌", "─", "┐" }, { "│", " ", "│" }, { "└", "─", "┘" } },
	};
	AUTO_FREE char *printable = text__printable(title);
	struct box body = draw__body(terminal), frame;

	frame.rows = (int)MIN(rows + 2, (size_t)body.rows);
	frame.columns = (int)MIN(MAX(columns, text__width(printable)) + WINDOW_MARGINS,
				 (size_t)body.columns);
	frame.top = body.top + (body.rows - frame.rows) / 2;
	frame.left = (body.columns - frame.columns) / 2;
	for (int row = 0; row < frame.rows; row++)
		draw_frame_row(pen__in(terminal, frame, row),
			       frames[terminal->unicode][!row			? 0
							 : row < frame.rows - 1 ? 1
										: 2],
			       row ? NULL : printable);
	return (struct box){ frame.top + 1, frame.left + WINDOW_MARGINS / 2, MAX(frame.rows - 2, 0),
			     MAX(frame.columns - WINDOW_MARGINS, 0) };
}
