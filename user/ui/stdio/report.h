/* The report as text. */
#pragma once

#include "hist/hist.h"

#define REPORT_WIDTH 100

struct text_style {
	const char *separator; /* NULL for padded columns */
	bool color;
};

void report__write_text(FILE *out, const struct profile *profile, const struct view *view,
			const struct text_style *style);
