/* A diff for programs; docs/diff.md has the contract. */
#pragma once

#include "hist/diff.h"

void diff__write_json(FILE *out, const struct diff *diff);
void diff__write_csv(FILE *out, const struct diff *diff);
