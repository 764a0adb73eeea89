/* Says why generated code has no names, or its stacks are cut short, and what to do about it. */
#pragma once

#include "profile/profile.h"

/* `accounts` are struct jit_account. */
void jit_notes__add(struct profile *profile, const struct table *accounts);
