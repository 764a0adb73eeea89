#include "ui/tui/keyboard.h"

#include <curses.h>

#include "base/text.h"
#include "ui/tui/utf8.h"

/* How long the bytes of one key may lie apart, unless ESCDELAY says. */
#define KEY_MILLISECONDS 25

/* clang-format off */
static const struct {
	int code;
	u32 key;
	const char *sequences[4]; /* what common terminals send, whatever TERM claims */
} special_keys[] = {
	{ KEY_UP, PRESS_UP, { "\033[A", "\033OA" } },
	{ KEY_DOWN, PRESS_DOWN, { "\033[B", "\033OB" } },
	{ KEY_RIGHT, PRESS_RIGHT, { "\033[C", "\033OC" } },
	{ KEY_LEFT, PRESS_LEFT, { "\033[D", "\033OD" } },
	{ KEY_PPAGE, PRESS_PAGE_UP, { "\033[5~" } },
	{ KEY_NPAGE, PRESS_PAGE_DOWN, { "\033[6~" } },
	{ KEY_HOME, PRESS_HOME, { "\033[H", "\033OH", "\033[1~", "\033[7~" } },
	{ KEY_END, PRESS_END, { "\033[F", "\033OF", "\033[4~", "\033[8~" } },
	{ KEY_IC, PRESS_INSERT, { "\033[2~" } },
	{ KEY_DC, PRESS_DELETE, { "\033[3~" } },
	{ KEY_BTAB, PRESS_SHIFT_TAB, { "\033[Z" } },
	{ KEY_F(1), PRESS_F1, { "\033OP", "\033[11~" } },
	{ KEY_ENTER, PRESS_ENTER, { "\033OM" } },
	{ KEY_BACKSPACE, PRESS_BACKSPACE, {} },
};
/* clang-format on */

void keyboard__set_up(void)
{
	cbreak();
	noecho();
	nonl();
	nodelay(stdscr, true);
	keypad(stdscr, true);
	if (!getenv("ESCDELAY"))
		set_escdelay(KEY_MILLISECONDS);
	array_for_each(special, special_keys) {
		array_for_each(sequence, special->sequences) {
			if (*sequence && key_defined(*sequence) == 0)
				define_key(*sequence, special->code);
		}
	}
}

static u32 special_key(int code)
{
	array_for_each(special, special_keys) {
		if (special->code == code)
			return special->key;
	}
	if (code >= KEY_F(1) && code <= KEY_F(FUNCTION_KEYS))
		return PRESS_F1 + code - KEY_F(1);
	return PRESS_NOTHING;
}

/* Left alone, the sequence of a key that nobody knows would act as Esc and some letters. */
static u32 after_escape(void)
{
	int code = getch();

	if (code != '[' && code != 'O') {
		if (code != ERR)
			ungetch(code);
		return PRESS_ESCAPE;
	}
	do
		code = getch();
	while (code >= ' ' && code < '@');
	return PRESS_NOTHING;
}

static u32 wide_character(int first)
{
	char bytes[UTF8_BYTES] = { (char)first };
	AUTO_FREE char *printable = NULL;
	const char *text = bytes;

	timeout(KEY_MILLISECONDS);
	for (size_t i = 1; i < utf8__length(first); i++) {
		int code = getch();

		if (code > UINT8_MAX || !utf8__continues(code)) {
			if (code != ERR)
				ungetch(code);
			break;
		}
		bytes[i] = (char)code;
	}
	timeout(0);
	printable = text__printable(bytes);
	return strcmp(printable, bytes) == 0 ? utf8__take(&text) : PRESS_NOTHING;
}

u32 keyboard__read(void)
{
	u32 key = PRESS_NOTHING;

	for (int code; !key && (code = getch()) != ERR;) {
		if (code > UINT8_MAX)
			key = special_key(code);
		else if (code > INT8_MAX)
			key = wide_character(code);
		else
			key = code == PRESS_ESCAPE ? after_escape() : key__of_character(code);
	}
	return key;
}
