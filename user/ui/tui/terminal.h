/* The terminal, held for the browser. There is one at a time. */
#pragma once

#include "base/error.h"
#include "ui/tui/key.h"

struct terminal {
	int rows, columns; /* at least 1; terminal__key() keeps them current */
	int fd;		   /* readable when terminal__key() has something new */
	bool color;
	bool unicode; /* if not, only ASCII is drawn */
};

/*
 * Until it is closed, what is written to stderr is held back, and any end of the process restores
 * the terminal. SIGINT, SIGTERM and SIGHUP that the caller has blocked give PRESS_STOP, and stay
 * pending for the caller.
 */
struct terminal *terminal__open(bool color, struct error *error);
void terminal__close(struct terminal **pointer);

/* It never waits. Call it until it gives PRESS_NOTHING before you poll `fd`, or PRESS_STOP. */
u32 terminal__key(struct terminal *terminal);
/* Waits until `fd` is readable, or a signal comes. */
void terminal__wait(const struct terminal *terminal);
/* A new string: the last line written to stderr since the previous call. NULL if there is none. */
char *terminal__warning(struct terminal *terminal);
