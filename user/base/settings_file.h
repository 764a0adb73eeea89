/* A small text file that people edit by hand, with whatever editor. */
#pragma once

#include "base/error.h"

/*
 * A new string with its text, less any byte order mark; or NULL. `what` is for errors: "key
 * bindings". It never waits for a FIFO.
 */
char *settings_file__read(const char *path, const char *what, struct error *error);

/* Gets a line without its end, which stays part of the text. The first is number 1. */
typedef bool line_reader(void *context, size_t number, char *line, struct error *error);
/* Cuts the text into lines. An error gains the path and the line's number. */
bool settings_file__parse(const char *path, char *text, line_reader *read_line, void *context,
			  struct error *error);
