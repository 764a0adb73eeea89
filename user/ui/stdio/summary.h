/* The comment lines around a report's rows: what was measured, and what was not. */
#pragma once

#include "ui/stdio/report.h"

void summary__write_header(FILE *out, const struct hist *hist);
void summary__write_footer(FILE *out, const struct hist *hist, const struct view *view,
			   const struct text_style *style);
/* What holds for the whole run. */
void summary__write_notes(FILE *out, const struct profile *profile);
