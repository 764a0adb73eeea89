/* Several profiles as one. */
#pragma once

#include "profile/profile.h"

/* Adds all of `from` to `into`, which may be new. Events of the same name and kind are joined. */
void profile__merge(struct profile *into, const struct profile *from);
