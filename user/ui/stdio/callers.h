/* Call stacks in the text report. */
#pragma once

#include "ui/stdio/report.h"

#define CALLED_BY " < "
#define MORE_CALLERS "..."

/* The lines under one row. Returns whether they leave any caller out. */
bool callers__write(FILE *out, const struct hist *hist, const struct entry *entry,
		    const struct callers_view *view);
