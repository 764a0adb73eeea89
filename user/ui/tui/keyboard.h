/* Turns what ncurses reads into keys. */
#pragma once

#include "ui/tui/key.h"

void keyboard__set_up(void);
/* It never waits for a key to begin. */
u32 keyboard__read(void);
