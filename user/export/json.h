/* The report as JSON; docs/formats.md has the contract. */
#pragma once

#include "hist/view.h"

void json__write_report(FILE *out, const struct profile *profile, const struct view *view);
