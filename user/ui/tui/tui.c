#include "ui/tui/tui.h"

#include <stdarg.h>

#include "base/text.h"
#include "ui/tui/busy.h"
#include "ui/tui/widgets.h"

#define HINT_GAP 2

bool tui__open(struct tui *tui, const struct browse_options *options, struct error *error)
{
	*tui = (struct tui){ .options = options, .listing = options->listing };
	if (!keymap__load(&tui->keymap, error))
		return false;
	tui->terminal = terminal__open(options->color, error);
	return tui->terminal;
}

static void free_left_panes(struct tui *tui)
{
	vec_for_each(pane, &tui->left)
		(*pane)->type->free(*pane);
	tui->left.len = 0;
}

void tui__close(struct tui *tui)
{
	terminal__close(&tui->terminal);
	tui__quit(tui);
	free_left_panes(tui);
	vec_free(&tui->panes);
	vec_free(&tui->left);
	vec_free(&tui->typed);
	busy__free(tui);
}

static struct pane *front(const struct tui *tui)
{
	return tui->panes.items[tui->panes.len - 1];
}

struct pane *tui__view(const struct tui *tui)
{
	size_t index = tui->panes.len - 1;

	while (index && tui->panes.items[index]->type->floats)
		index--;
	return tui->panes.items[index];
}

void tui__push(struct tui *tui, struct pane *pane)
{
	vec_push(&tui->panes, pane);
}

void tui__pop(struct tui *tui)
{
	if (!tui->panes.len)
		return;
	vec_push(&tui->left, front(tui));
	tui->panes.len--;
}

void tui__quit(struct tui *tui)
{
	while (tui->panes.len)
		tui__pop(tui);
}

void tui__say(struct tui *tui, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(tui->message, sizeof(tui->message), format, arguments);
	va_end(arguments);
}

static enum action act(struct tui *tui, struct pane *pane, enum action action)
{
	if (pane->type->act(pane, tui, action))
		return ACTION_NONE;
	if (action == ACTION_BACK || (action == ACTION_QUIT && pane->type->floats))
		tui__pop(tui);
	else if (action == ACTION_QUIT)
		tui__quit(tui);
	else if (action == ACTION_HELP)
		help__open(tui, pane->type->scope);
	else if (action == ACTION_REDRAW)
		draw__forget();
	else
		return action;
	return ACTION_NONE;
}

static void say_unbound(struct tui *tui, u32 key)
{
	char name[KEY_NAME_BYTES], help[KEY_NAME_BYTES];

	key__name(key, name);
	if (keymap__name(&tui->keymap, ACTION_HELP, help))
		tui__say(tui, "%s does nothing here; %s lists the keys.", name, help);
}

enum action tui__press(struct tui *tui, u32 key)
{
	enum action action, left_over = ACTION_NONE;
	struct pane *pane;

	if (key == PRESS_STOP)
		tui__quit(tui);
	if (key == PRESS_REDRAW || !tui->panes.len)
		return ACTION_NONE;
	pane = front(tui);
	tui->message[0] = '\0';
	action = keymap__action(&tui->keymap, pane->type->scope, key);
	if (pane->type->press)
		pane->type->press(pane, tui, key);
	else if (action)
		left_over = act(tui, pane, action);
	else if (!pane->type->floats)
		say_unbound(tui, key);
	free_left_panes(tui);
	return left_over;
}

void tui__refresh(struct tui *tui)
{
	for (size_t i = 0; i < tui->panes.len; i++) {
		struct pane *pane = tui->panes.items[i];

		if (pane->type->refresh)
			pane->type->refresh(pane, tui);
	}
}

/* One that is too long grows upwards, over at most a third of the screen. */
static void draw_message(const struct terminal *terminal, const char *message, struct box box)
{
	CLEANUP(vec_string__free) vec_string lines = {};

	draw__wrap(message, box.columns, 0, &lines);
	box.rows = (int)MIN(lines.len, (size_t)MAX(terminal->rows / 3, 1));
	box.top -= box.rows - 1;
	box.columns = terminal->columns;
	for (int row = 0; row < box.rows; row++) {
		struct pen pen = pen__in(terminal, box, row);

		pen.bold = true;
		pen__text(&pen, lines.items[row]);
		pen__pad(&pen, pen.end);
	}
}

/* The room for a hint, or 0 if its action has no key. */
static int hint_width(const struct tui *tui, const struct hint *hint)
{
	char key[KEY_NAME_BYTES];

	if (!keymap__name(&tui->keymap, hint->action, key))
		return 0;
	return (int)(text__width(key) + 1 + strlen(hint->label) + HINT_GAP);
}

/* Those that fit. Help leads to all the others, so it is the last to go. */
static void draw_hints(const struct tui *tui, const struct hint *hints, struct pen pen)
{
	int room = pen.end + HINT_GAP;
	char key[KEY_NAME_BYTES];

	for (const struct hint *hint = hints; hint->action; hint++)
		room -= hint->action == ACTION_HELP ? hint_width(tui, hint) : 0;
	for (const struct hint *hint = hints; hint->action; hint++) {
		if (hint->action != ACTION_HELP && (room -= hint_width(tui, hint)) < 0)
			continue;
		if (!keymap__name(&tui->keymap, hint->action, key))
			continue;
		pen.bold = true;
		pen__text(&pen, key);
		pen.bold = false;
		pen__print(&pen, " %s%*s", hint->label, HINT_GAP, "");
	}
}

static void draw_status(const struct tui *tui, const struct hint *hints)
{
	struct box whole = draw__status_box(tui->terminal), box = whole;
	struct pen pen = pen__in(tui->terminal, whole, 0);
	int state = tui->state ? (int)text__width(tui->state) + 2 : 0;

	state = MIN(state, whole.columns / 2);
	box.columns -= state ? state + 1 : 0;
	pen__pad(&pen, pen.end);
	if (tui->message[0])
		draw_message(tui->terminal, tui->message, box);
	else if (hints)
		draw_hints(tui, hints, pen__in(tui->terminal, box, 0));
	pen.column = whole.columns - state;
	pen.reverse = true;
	pen__print(&pen, " %s ", tui->state ?: "");
}

void tui__draw(struct tui *tui)
{
	AUTO_FREE char *warning = NULL;
	bool is_visible = false;

	if (!tui->panes.len)
		return;
	draw__begin();
	vec_for_each(pane, &tui->panes) {
		is_visible = is_visible || *pane == tui__view(tui);
		if (is_visible)
			(*pane)->type->draw(*pane, tui);
	}
	if (!tui->message[0] && (warning = terminal__warning(tui->terminal)))
		tui__say(tui, "%s", warning);
	if (!front(tui)->type->press)
		draw_status(tui, front(tui)->type->hints);
	draw__end();
}

void tui__say_busy(struct tui *tui, const char *message)
{
	draw_message(tui->terminal, message, draw__status_box(tui->terminal));
	draw__end();
}
