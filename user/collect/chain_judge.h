/* With -g: judges the chains of callers that the probes ask about, and tells them the verdicts. */
#pragma once

#include "alloc_chains.h"
#include "collect/unwinder.h"

struct chain_judge {
	struct resolver *resolver;
	struct unwinder *unwinder;
	u64 *slots;
	struct table verdicts; /* by file, so that they serve every process */
	vec_u64 frames;
	u32 evictions;
};

void chain_judge__init(struct chain_judge *judge, struct resolver *resolver,
		       struct unwinder *unwinder, u64 *slots);
void chain_judge__free(struct chain_judge *judge);

/*
 * Where the call of a gain's site returns to, or 0 if the stack is cut before it. `record` is the
 * start of a struct walked_alloc or chain_question, with `size` bytes in all.
 */
u64 chain_judge__caller(struct chain_judge *judge, const struct alloc_record *record, size_t size);
/* What was at a code address when a record was made. */
struct code_site alloc_record__code(const struct alloc_record *record, struct resolver *resolver,
				    u64 address);
