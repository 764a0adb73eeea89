/* Accounts for the samples that are in no row. */
#pragma once

#include "collect/samplers.h"

/* Once sampling has stopped. Event N of the plan is event N of the profile. */
void ledger__close(struct profile *profile, const struct plan *plan,
		   const struct programs *programs, const struct samplers *samplers);
/* The same so far, while the samplers run. */
void ledger__read_running(struct profile *profile, const struct plan *plan,
			  const struct programs *programs, const struct samplers *samplers);
/* In a continuous run: of the timer's or the faults' skipped samples, the target's. */
u64 ledger__count_own_skips(const struct programs *programs, enum event_kind kind);
/* The samples of the target that the programs have seen. */
u64 ledger__count_wanted(const struct programs *programs, u32 event);
/* Notes the branch records that the run or one window has lost, or why it has kept none. */
void ledger__note_branches(struct profile *profile, struct branch_counts counts, bool is_window);
