/* What a report says of call stacks as wholes. */
#pragma once

#include "hist/hist.h"

/* How many of an event's stacks are complete, and why the others are not. */
void stack_notes__add_counts(vec_string *notes, const struct hist *hist);
/* Whether it has no stacks, and a top row in code that says little without its callers. */
bool stack_notes__would_help(const struct hist *hist);
