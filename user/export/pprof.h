/* The profile in pprof's format, gzipped; docs/exports.md has the contract. */
#pragma once

#include "hist/view.h"

void pprof__write(FILE *out, const struct profile *profile, const struct view *view);
