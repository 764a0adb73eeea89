/* Fields of CSV, as in RFC 4180. Each function writes one field, and no separator. */
#pragma once

#include "hist/column.h"

#define CSV_LINE_END "\r\n"

/*
 * NULL is an empty field. Control and stray bytes become \xNN, and text that a spreadsheet would
 * run gets an apostrophe in front.
 */
void csv__write_text(FILE *out, const char *text);
/* Numbers are bare, booleans are true or false, and the unknown is empty. */
void csv__write_cell(FILE *out, const struct cell *cell);
