/* What a reader of the bare rows would not know. */
#pragma once

#include "hist/view.h"

/* Printable sentences on losses, then the profile's notes. Free them with vec_string__free(). */
vec_string caveats__of(const struct profile *profile, const struct view *view);
