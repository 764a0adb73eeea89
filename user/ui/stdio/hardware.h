/* What a report says of hardware samples, above and below their rows. */
#pragma once

#include "ui/stdio/report.h"

/* How they were taken, and their shares by level. */
void hardware__add_summary(vec_string *notes, const struct hist *hist, bool with_levels);
void hardware__add_caveats(vec_string *notes, const struct hist *hist);
/* Only where the rows of a default report cover little. */
void hardware__write_top_instructions(FILE *out, const struct hist *hist, const struct view *view);
