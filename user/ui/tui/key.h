/* Keys, and their names. A key is a Unicode character, or one of the values below. */
#pragma once

#include "base/base.h"

#define CONTROL(letter) ((letter)&0x1f)
#define FUNCTION_KEYS 12
#define KEY_NAME_BYTES 16

enum {
	PRESS_NOTHING = 0,
	PRESS_TAB = '\t',
	PRESS_ENTER = '\r',
	PRESS_ESCAPE = 0x1b,
	PRESS_BACKSPACE = 0x7f,

	PRESS_UP = 0x110000, /* after the last character */
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_INSERT,
	PRESS_DELETE,
	PRESS_SHIFT_TAB,
	PRESS_F1,

	/* These have no name, and cannot be bound. */
	PRESS_REDRAW = PRESS_F1 + FUNCTION_KEYS, /* a new size, or back from Ctrl-Z */
	PRESS_STOP,				 /* Ctrl-C, a hang-up, or a signal to end */
};

/* The key that sends a character. Terminals differ in what Enter and Backspace send. */
u32 key__of_character(u32 code);
/* "q", "Enter", "Ctrl-F", "F1". Names of more than a character have no case. 0 if it is none. */
u32 key__parse(const char *name);
/* The name of a key that is nearest to a mistyped one, or NULL. */
const char *key__suggest(const char *name);
void key__name(u32 key, char name[KEY_NAME_BYTES]);
/* Whether it stands for a character that can be part of a text. */
bool key__is_text(u32 key);
