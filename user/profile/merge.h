/* Several profiles as one. */
#pragma once

#include "profile/profile.h"

/* Adds all of `from` to `into`, which may be new. Events of the same name and kind are joined. */
void profile__merge(struct profile *into, const struct profile *from);

/* Whether `instance` is the number of an image. */
static inline bool object__belongs_to_image(const struct object_key *key)
{
	return key->kind == OBJECT_ANONYMOUS || key->kind == OBJECT_UNKNOWN;
}
