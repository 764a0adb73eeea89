/* The column names, the dotted line and the rows. */
#pragma once

#include "ui/stdio/report.h"

/* Long names are cut to keep padded lines within `max_width`, unless that is 0. */
void grid__write(FILE *out, const struct hist *hist, const struct text_style *style,
		 size_t max_width);
