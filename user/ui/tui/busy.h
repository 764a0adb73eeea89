/* Slow work that needs the profile to itself, such as reading DWARF, on a thread. */
#pragma once

#include "ui/tui/tui.h"

/*
 * Returns when `run` has, which must not touch `tui`. If that takes more than a moment, the status
 * line shows `message`, and keys are answered there and kept in `tui->typed`.
 */
void busy__run(struct tui *tui, const char *message, void (*run)(void *context), void *context);
/* Ends the thread. */
void busy__free(struct tui *tui);

/* Adds the keys that have come to `tui->typed`, where a stop replaces all. Returns how many. */
size_t busy__take_keys(struct tui *tui);
/* The message, with the number of keys that wait. */
void busy__describe(const struct tui *tui, const char *message, char *text, size_t size);
