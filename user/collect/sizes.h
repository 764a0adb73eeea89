/* Which BPF programs a run needs, and how large their tables are to be. */
#pragma once

#include "collect/plan.h"
#include "collect/programs.h"

/* Sizes follow the sample rate and the number of shards, both of which are capped. */
struct program_config sizes__choose(const struct plan *plan, const struct target *target,
				    const struct capture_options *options, u32 possible_cpus);
