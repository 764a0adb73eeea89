/* What a report says of hardware samples, above and below their rows. */
#pragma once

#include "ui/stdio/report.h"

/* How they were taken, and their shares by level. */
void hardware__write_summary(FILE *out, const struct hist *hist);
void hardware__write_caveats(FILE *out, const struct hist *hist, const struct view *view);
