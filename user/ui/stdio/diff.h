/* A diff as text. */
#pragma once

#include "hist/diff.h"
#include "ui/stdio/report.h"

#define DEFAULT_DIFF_ROWS 20

void diff__write_text(FILE *out, const struct diff *diff, const struct text_style *style);
