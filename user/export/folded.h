/* Folded stacks, for flame graphs; docs/exports.md has the contract. */
#pragma once

#include "hist/view.h"

void folded__write(FILE *out, const struct profile *profile, const struct view *view);
