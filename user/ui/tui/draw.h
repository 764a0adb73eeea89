/* Drawing. Any text and any position will do: it is made printable, and clipped. */
#pragma once

#include "ui/listing.h"
#include "ui/tui/terminal.h"

/* The columns of a window that are not its inside. */
#define WINDOW_MARGINS 4

struct box {
	int top, left, rows, columns;
};

/* Writes along one row. */
struct pen {
	const struct terminal *terminal;
	int row;
	int column;    /* of the next character; take from it to scroll sideways */
	int left, end; /* only the columns in [left, end) are touched */
	enum tint tint;
	bool reverse; /* for bars and the selected line, which have no tint */
	bool bold;
};

/* At the start of a row of a box, counted from its top. Outside the box it draws nothing. */
struct pen pen__in(const struct terminal *terminal, struct box box, int row);
void pen__text(struct pen *pen, const char *text);
/* The same, but a text that does not fit ends with "..". */
void pen__fitted(struct pen *pen, const char *text);
PRINTF_LIKE(2) void pen__print(struct pen *pen, const char *format, ...);
/* Bytes [from, to) of a line, in their tints. */
void pen__tinted(struct pen *pen, const struct tinted *line, size_t from, size_t to);
/* The rest of a line, with ".." for as much of its middle as does not fit. */
void pen__tinted_ends(struct pen *pen, const struct tinted *line, size_t from);
/* Blanks, up to a column of the screen; `pen->end` for the rest of the row. */
void pen__pad(struct pen *pen, int column);
/* Leaves the terminal's cursor here, and visible, for this frame. */
void pen__put_cursor(const struct pen *pen);

/* Adds the new, printable lines that a text makes in `columns`. Later ones start at `indent`. */
void draw__wrap(const char *text, size_t columns, size_t indent, vec_string *wrapped);

/* For terminal__open(). False if the terminal has none. */
bool draw__set_up_colors(void);
/* A frame is drawn between these two. */
void draw__begin(void);
void draw__end(void);
/* Has the next frame sent whole, in case another program wrote over the screen. */
void draw__forget(void);

/* The rows between the title bar and the status line. There may be none. */
struct box draw__body(const struct terminal *terminal);
/* The last row. */
struct box draw__status_box(const struct terminal *terminal);
/* The first row. `right`, which may be NULL, keeps its place at the end when room is short. */
void draw__title(const struct terminal *terminal, const char *text, const char *right);
/* Clears a framed window in the middle of the body. Returns its inside, which may be smaller. */
struct box draw__window(const struct terminal *terminal, const char *title, size_t rows,
			size_t columns);
