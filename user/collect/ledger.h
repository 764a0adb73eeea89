/* Accounts for the samples that are in no row. */
#pragma once

#include "collect/samplers.h"

/* Once sampling has stopped. Event N of the plan is event N of the profile. */
void ledger__close(struct profile *profile, const struct plan *plan,
		   const struct programs *programs, const struct samplers *samplers);
/* The same so far, while the samplers run. */
void ledger__read_running(struct profile *profile, const struct plan *plan,
			  const struct programs *programs, const struct samplers *samplers);
/* Notes the branch records that the run has lost so far, or why it has kept none. */
void ledger__note_branches(struct profile *profile, const struct programs *programs);
