/* --fail-above. It reads every row that the filters keep, shown or not. */
#pragma once

#include "hist/diff.h"

/* Adds a sentence for each change that is past the threshold. */
void gate__find_regressions(const struct diff *diff, vec_string *sentences);
/* Fails if finding none would prove nothing. */
bool gate__check_evidence(const struct diff *diff, struct error *error);
