/* Whether a profile has what some columns show. */
#pragma once

#include "hist/column.h"

/* `flags` are the columns'. The error names the option that records what the event lacks. */
bool recorded__check(const struct profile *profile, const struct event *event, u32 flags,
		     struct error *error);
