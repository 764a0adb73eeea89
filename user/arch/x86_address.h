/* Recomputes the address of an access from the registers that it left behind. */
#pragma once

#include "arch/x86_flow.h"

/*
 * Fills in a recipe's op, size, flags, address terms and verdict for the access that `insn`
 * makes. `finished` is false for a repeated instruction that is still at work.
 */
void address__describe(const struct flow *flow, const struct insn *insn, u64 bias, bool finished,
		       struct recipe *recipe);
