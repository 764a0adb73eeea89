/* Gives the terminal back as it was, however the process ends or stops. */
#pragma once

#include "base/error.h"

/*
 * Call it before ncurses starts, which then leaves the signals alone. It holds stderr back, if that
 * is a terminal. `wake` is an eventfd, written to when custody__take_change() or
 * custody__is_asked_to_stop() has news.
 */
void custody__begin(int wake);
/* Call it once the terminal's description is loaded, and before the screen is drawn on. */
void custody__learn_screen(void);
/* Call it after endwin(). It prints what stderr got meanwhile. */
void custody__end(void);

/* A new signalfd, never to be read, for the signals to stop that the process has blocked. */
int custody__watch_blocked_signals(void);
bool custody__is_asked_to_stop(void);
/* Not if it was asked to stop while it was suspended. */
bool custody__is_on_screen(void);
/* Whether the terminal was resized, or left and entered again, since the last call. */
bool custody__take_change(void);
/* The file that has what was written to stderr, or -1. */
int custody__held_errors(void);
