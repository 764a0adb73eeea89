/* Annotations for programs: each function once for each event that has samples in it. */
#pragma once

#include "analysis/selection.h"

void annotate__write_json(FILE *out, const struct selection *selection);
void annotate__write_csv(FILE *out, const struct selection *selection);
