/* The menu and the pager: lines of text in a window. */
#include "base/text.h"
#include "ui/tui/scroll.h"
#include "ui/tui/widgets.h"

#define MAX_PAGER_COLUMNS 100

struct window {
	struct pane pane;
	char *title;
	vec_string lines; /* printable */
	size_t widest;
	struct scroll scroll;
	void (*chosen)(struct tui *tui, void *context, size_t item);
	void *context;
};

static int most_rows(const struct terminal *terminal)
{
	return MAX(draw__body(terminal).rows - 2, 0);
}

static struct window *open_window(struct tui *tui, const struct pane_type *type, const char *title,
				  const vec_string *lines)
{
	struct window *window = NEW(struct window);

	window->pane.type = type;
	window->title = alloc__string(title);
	vec_for_each(line, lines) {
		char *printable = text__printable(*line);

		window->widest = MAX(window->widest, text__width(printable));
		vec_push(&window->lines, printable);
	}
	scroll__fit(&window->scroll, lines->len, most_rows(tui->terminal));
	tui__push(tui, &window->pane);
	return window;
}

static void free_window(struct pane *pane)
{
	struct window *window = (struct window *)pane;

	vec_string__free(&window->lines);
	free(window->title);
	free(window);
}

/* On the frame's lower edge, when some lines are out of view. */
static void draw_position(const struct terminal *terminal, struct box box, size_t top, size_t count)
{
	char text[80];
	struct pen pen;

	if (count <= (size_t)box.rows || !box.rows)
		return;
	snprintf(text, sizeof(text), " %zu-%zu of %zu ", top + 1, top + box.rows, count);
	box.rows++;
	pen = pen__in(terminal, box, box.rows - 1);
	pen.column = pen.end - (int)strlen(text);
	if (pen.column >= pen.left)
		pen__text(&pen, text);
}

static void draw_menu(struct pane *pane, struct tui *tui)
{
	struct window *menu = (struct window *)pane;
	struct box box = draw__window(tui->terminal, menu->title, menu->lines.len, menu->widest);

	scroll__fit(&menu->scroll, menu->lines.len, box.rows);
	scroll__fit_width(&menu->scroll, menu->widest, box.columns);
	for (int row = 0; row < box.rows; row++) {
		struct pen pen = pen__in(tui->terminal, box, row);

		pen.reverse = menu->scroll.top + row == menu->scroll.selected;
		pen.column -= (int)menu->scroll.shift;
		pen__text(&pen, menu->lines.items[menu->scroll.top + row]);
		pen__pad(&pen, pen.end);
	}
	draw_position(tui->terminal, box, menu->scroll.top, menu->lines.len);
}

static bool act_on_menu(struct pane *pane, struct tui *tui, enum action action)
{
	struct window *menu = (struct window *)pane;

	if (action != ACTION_OPEN)
		return scroll__act(&menu->scroll, action);
	tui__pop(tui);
	menu->chosen(tui, menu->context, menu->scroll.selected);
	return true;
}

static const struct pane_type menu_type = {
	.floats = true,
	.hints = (const struct hint[]){ { ACTION_OPEN, "choose" }, { ACTION_BACK, "cancel" }, {} },
	.draw = draw_menu,
	.act = act_on_menu,
	.free = free_window,
};

void menu__open(struct tui *tui, const char *title, const vec_string *items, size_t selected,
		void (*chosen)(struct tui *tui, void *context, size_t item), void *context)
{
	struct window *menu = open_window(tui, &menu_type, title, items);

	menu->chosen = chosen;
	menu->context = context;
	scroll__go_to(&menu->scroll, selected);
}

/* The column after the first run of blanks: where the value of "name   value" starts. */
static size_t hanging_indent(const char *line)
{
	const char *gap = strstr(line + strspn(line, " "), "  ") ?: line;

	return text__width(line) - text__width(gap + strspn(gap, " "));
}

/*
 * Wraps the text for the terminal as it is now, and returns its width. A pager has no selection:
 * what `scroll` selects is the first line shown.
 */
static size_t wrap_pager(struct window *pager, const struct terminal *terminal, vec_string *lines)
{
	size_t room = MIN(MAX(terminal->columns - WINDOW_MARGINS, 1), MAX_PAGER_COLUMNS);
	size_t rows = most_rows(terminal);

	vec_for_each(line, &pager->lines)
		draw__wrap(*line, room, hanging_indent(*line), lines);
	scroll__fit(&pager->scroll, lines->len - MIN(rows, lines->len) + 1, (int)rows);
	return MIN(pager->widest, room);
}

static void draw_pager(struct pane *pane, struct tui *tui)
{
	struct window *pager = (struct window *)pane;
	CLEANUP(vec_string__free) vec_string lines = {};
	size_t columns = wrap_pager(pager, tui->terminal, &lines);
	struct box box = draw__window(tui->terminal, pager->title, lines.len, columns);

	for (size_t i = 0; i < lines.len; i++) {
		struct pen pen = pen__in(tui->terminal, box, (int)i - (int)pager->scroll.selected);

		pen__text(&pen, lines.items[i]);
	}
	draw_position(tui->terminal, box, pager->scroll.selected, lines.len);
}

static bool act_on_pager(struct pane *pane, struct tui *tui, enum action action)
{
	struct window *pager = (struct window *)pane;
	CLEANUP(vec_string__free) vec_string lines = {};

	if (action == ACTION_OPEN || action == ACTION_HELP || action == ACTION_DETAILS) {
		tui__pop(tui);
		return true;
	}
	wrap_pager(pager, tui->terminal, &lines);
	return scroll__act(&pager->scroll, action);
}

static const struct pane_type pager_type = {
	.floats = true,
	.hints = (const struct hint[]){ { ACTION_BACK, "close" }, {} },
	.draw = draw_pager,
	.act = act_on_pager,
	.free = free_window,
};

void pager__open(struct tui *tui, const char *title, const vec_string *lines)
{
	open_window(tui, &pager_type, title, lines);
}
