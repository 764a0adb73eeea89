/* The report as text. */
#pragma once

#include "hist/hist.h"
#include "ui/stdio/comment.h"

struct text_style {
	const char *separator; /* NULL for padded columns */
	bool color;
	bool commented; /* the rows begin with '#' too */
};

void report__write_text(FILE *out, const struct profile *profile, const struct view *view,
			const struct text_style *style);
