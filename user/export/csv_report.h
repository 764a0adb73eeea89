/* The report as one CSV table; docs/exports.md has the contract. */
#pragma once

#include "hist/view.h"

void csv__write_report(FILE *out, const struct profile *profile, const struct view *view);
