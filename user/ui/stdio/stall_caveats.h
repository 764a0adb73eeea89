/* Where the rows of the stall source can mislead. */
#pragma once

#include "ui/stdio/report.h"

void stall_caveats__add(vec_string *notes, const struct hist *hist, const struct text_style *style);
