/* Functions that everybody calls, and that say little about a program: memmove, std::vector. */
#pragma once

#include "profile/profile.h"

bool name__is_generic(const char *name);
/* By the name of its function, or of its library. */
bool location__is_generic(const struct profile *profile, u32 location);
