/* What a report says of the names in its filters. */
#pragma once

#include "hist/hist.h"

/* For a name in --symbols or --under that is only the short form of a function's, the whole one. */
void filter_notes__add(vec_string *notes, const struct profile *profile, const struct view *view);
