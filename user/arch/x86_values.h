/*
 * Runs instructions on symbols instead of numbers, to learn how registers relate to each other.
 * A value is a sum of scaled symbols and a constant; whatever is harder becomes a new symbol.
 */
#pragma once

#include "arch/x86_insn.h"

#define VALUE_TERMS 3

struct value {
	struct term {
		u32 symbol;
		s32 scale;
	} terms[VALUE_TERMS]; /* by symbol */
	u32 count;
	u64 constant;
};

struct machine {
	struct value registers[GENERAL_REGISTERS];
	u32 next_symbol;
	int bits;
	u64 bias;
	/* Treat 32-bit results as if they could not wrap: good for an inference, not for a fact. */
	bool lenient;
};

/* Register N starts as symbol N. */
void machine__init(struct machine *machine, int bits, u64 bias, bool lenient);
void machine__step(struct machine *machine, const struct insn *insn);
/* The address of a memory operand, without its segment, before `insn` is run. */
struct value machine__address(struct machine *machine, const struct insn *insn,
			      const ZydisDecodedOperand *operand);

/* Adds `scale` times `more` to `sum`. False, and `sum` spoiled, if that is too much to hold. */
bool value__add(struct value *sum, const struct value *more, s64 scale);
/* 0 if the value does not depend on the symbol. */
s32 value__scale_of(const struct value *value, u32 symbol);
/* Whether two values differ by a constant at most. */
bool value__same_terms(const struct value *a, const struct value *b);
bool value__equal(const struct value *a, const struct value *b);

static inline struct value value__of_symbol(u32 symbol)
{
	return (struct value){ .terms[0] = { symbol, 1 }, .count = 1 };
}
