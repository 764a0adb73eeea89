/* Keeps the processes of a continuous run from piling up, where no record says that they could go.
 */
#pragma once

#include "resolve/processes.h"

/* Whether no process has this pid. */
bool aging__is_unused(u32 pid);
/* Notices the processes that have ended unseen, and the mappings that have been unmapped. */
void processes__age(struct processes *processes, u64 now);
/* Past a limit, forgets the mappings that were needed longest ago. /proc can give them again. */
void processes__shed(struct processes *processes, size_t max_bytes);
