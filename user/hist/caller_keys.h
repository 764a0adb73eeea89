/* A frame is named by the keys of code, as if it had samples of its own. */
#pragma once

#include "hist/column.h"

/* A row at a location. It points to `code`, which it fills. */
struct row row__at(const struct profile *profile, u32 location, struct code_row *code);
/* The same at a row's innermost caller. False if it has none. */
bool row__caller(const struct row *row, struct code_row *code, struct row *caller);

/* For a key of the caller, the key that says the same of a row's own code; else NULL. */
const struct column *column__of_own_code(const struct column *key);

/* Whether a row's function, or any that led to it, has one of the names. */
bool row__is_under(const struct row *row, const vec_string *names);
