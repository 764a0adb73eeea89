/* Which events of two runs can be compared. */
#pragma once

#include "profile/profile.h"

/* Whether two events count the same thing, as cycles and cpu/cpu-cycles/u do. */
bool event__is_like(const struct event *a, const struct event *b);
