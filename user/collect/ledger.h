/* Accounts for the samples that are in no row, once sampling has stopped. */
#pragma once

#include "collect/samplers.h"

/* Event N of the plan is event N of the profile. */
void ledger__close(struct profile *profile, const struct plan *plan,
		   const struct programs *programs, const struct samplers *samplers);
