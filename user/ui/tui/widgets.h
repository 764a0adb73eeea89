/*
 * Panes that float over a view. Each copies its strings, and has closed when it calls back.
 * `context` must live as long as it does, as a pane under it will.
 */
#pragma once

#include "ui/tui/tui.h"

/* Asks for a line of text, in the status line. Esc cancels it, without a call. */
void prompt__open(struct tui *tui, const char *label, const char *initial,
		  void (*entered)(struct tui *tui, void *context, const char *text), void *context);

/* Offers at least one item, with `selected` selected. Going back cancels it, without a call. */
void menu__open(struct tui *tui, const char *title, const vec_string *items, size_t selected,
		void (*chosen)(struct tui *tui, void *context, size_t item), void *context);

/* Shows lines of text in a window that scrolls. "name   value" wraps under its value. */
void pager__open(struct tui *tui, const char *title, const vec_string *lines);

/* The keys of a scope, in a pager. */
void help__open(struct tui *tui, enum scope scope);
