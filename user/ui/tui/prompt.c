#include "ui/tui/utf8.h"
#include "ui/tui/widgets.h"

#define MAX_TEXT_BYTES 4096

struct prompt {
	struct pane pane;
	char *label;
	char text[MAX_TEXT_BYTES];
	size_t cursor;
	void (*entered)(struct tui *tui, void *context, const char *text);
	void *context;
};

static size_t before_cursor(const struct prompt *prompt)
{
	size_t at = prompt->cursor;

	while (at && utf8__continues(prompt->text[--at]))
		continue;
	return at;
}

static size_t after_cursor(const struct prompt *prompt)
{
	size_t at = prompt->cursor;

	while (prompt->text[at] && utf8__continues(prompt->text[++at]))
		continue;
	return at;
}

static size_t word_start(const struct prompt *prompt)
{
	size_t at = prompt->cursor;

	while (at && strchr(" ,/", prompt->text[at - 1]))
		at--;
	while (at && !strchr(" ,/", prompt->text[at - 1]))
		at--;
	return at;
}

/* Replaces bytes [from, to), if the result fits, and puts the cursor after the new ones. */
static void replace(struct prompt *prompt, size_t from, size_t to, const char *added)
{
	size_t length = strlen(added), rest = strlen(prompt->text + to) + 1;

	if (from + length + rest > sizeof(prompt->text))
		return;
	memmove(prompt->text + from + length, prompt->text + to, rest);
	memcpy(prompt->text + from, added, length);
	prompt->cursor = from + length;
}

static void press(struct pane *pane, struct tui *tui, u32 key)
{
	struct prompt *prompt = (struct prompt *)pane;
	size_t cursor = prompt->cursor, end = strlen(prompt->text);
	char bytes[UTF8_BYTES];

	if (key == PRESS_ENTER || key == PRESS_ESCAPE)
		tui__pop(tui);
	if (key == PRESS_ENTER)
		prompt->entered(tui, prompt->context, prompt->text);
	else if (key == PRESS_LEFT)
		prompt->cursor = before_cursor(prompt);
	else if (key == PRESS_RIGHT)
		prompt->cursor = after_cursor(prompt);
	else if (key == PRESS_HOME || key == CONTROL('A'))
		prompt->cursor = 0;
	else if (key == PRESS_END || key == CONTROL('E'))
		prompt->cursor = end;
	else if (key == PRESS_BACKSPACE)
		replace(prompt, before_cursor(prompt), cursor, "");
	else if (key == PRESS_DELETE)
		replace(prompt, cursor, after_cursor(prompt), "");
	else if (key == CONTROL('W'))
		replace(prompt, word_start(prompt), cursor, "");
	else if (key == CONTROL('U'))
		replace(prompt, 0, cursor, "");
	else if (key == CONTROL('K'))
		replace(prompt, cursor, end, "");
	else if (key__is_text(key))
		replace(prompt, cursor, cursor, utf8__spell(key, bytes));
}

static void draw(struct pane *pane, struct tui *tui)
{
	const struct prompt *prompt = (struct prompt *)pane;
	struct pen pen = pen__in(tui->terminal, draw__status_box(tui->terminal), 0);
	struct pen measure = { .terminal = tui->terminal };

	/* A pen with no room only counts. The line slides left to keep the cursor on the screen. */
	pen__print(&measure, "%s%.*s", prompt->label, (int)prompt->cursor, prompt->text);
	pen.column = MIN(pen.end - 1 - measure.column, 0);
	measure.column += pen.column;
	pen.bold = true;
	pen__text(&pen, prompt->label);
	pen.bold = false;
	pen__text(&pen, prompt->text);
	pen.column = measure.column;
	pen__put_cursor(&pen);
}

static void free_prompt(struct pane *pane)
{
	free(((struct prompt *)pane)->label);
	free(pane);
}

static const struct pane_type prompt_type = {
	.floats = true,
	.draw = draw,
	.press = press,
	.free = free_prompt,
};

void prompt__open(struct tui *tui, const char *label, const char *initial,
		  void (*entered)(struct tui *tui, void *context, const char *text), void *context)
{
	struct prompt *prompt = NEW(struct prompt);

	prompt->pane.type = &prompt_type;
	prompt->label = alloc__string(label);
	prompt->entered = entered;
	prompt->context = context;
	replace(prompt, 0, 0, initial ?: "");
	tui__push(tui, &prompt->pane);
}
