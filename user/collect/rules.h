/* Makes the rule for a frame, from the best source that its code has. */
#pragma once

#include "arch/arch.h"
#include "symbols/debug_frames.h"

struct rule_site {
	struct binary *file; /* NULL for code that is read from memory */
	struct code_source source;
	u64 start; /* of the code around it; this and `ip` are addresses of the source */
	u64 ip;
	bool is_interrupted;
	bool is_generated;
};

/* What can be said without a stack. The first that is not RULE_NONE and fits the stack holds. */
struct rule_choices {
	struct unwind_rule sure;
	struct unwind_rule traced;
	struct unwind_rule likely; /* it fits only if it leads to just after a call */
	struct unwind_rule by_bp;
	bool is_from_dwarf; /* `sure` is, which people also write by hand */
};

struct rule_choices rules__make(struct debug_frames *debug_frames, const struct rule_site *site);
