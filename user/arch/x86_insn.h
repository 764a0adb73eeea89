/* One x86 instruction, and what it does to memory and to the flow of control. */
#pragma once

#include <Zydis/Zydis.h>

#include "arch/arch.h"

#define NO_REGISTER (-1)
enum {
	REG_AX,
	REG_CX,
	REG_DX,
	REG_BX,
	REG_SP,
	REG_BP,
	REG_SI,
	REG_DI
};

struct insn {
	u64 address;
	ZydisDecodedInstruction z;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* Decodes all but the operands, which take most of the time. */
bool insn__scan(struct insn *insn, const u8 *bytes, size_t size, int bits, u64 address);
bool insn__decode(struct insn *insn, const u8 *bytes, size_t size, int bits, u64 address);

static inline u64 insn__end(const struct insn *insn)
{
	return insn->address + insn->z.length;
}

/* These work after insn__scan(). */
bool insn__direct_target(const struct insn *insn, u64 *target);
bool insn__is_call(const struct insn *insn);
bool insn__is_indirect_jump(const struct insn *insn);
bool insn__is_conditional(const struct insn *insn);
bool insn__is_padding(const struct insn *insn);
/* Whether the next instruction in memory can be the next to run, after a call returns too. */
bool insn__falls_through(const struct insn *insn);
/* The flag states, as in struct recipe, in which a branch goes, or does not go, to its target. */
u32 insn__flag_states(const struct insn *insn, bool taken);
/* Division and square root, which take longer than a cache hit. */
bool insn__is_slow_arithmetic(const struct insn *insn);
/* Whether the instruction pointer stays on it while it works through memory. */
bool insn__is_repeated(const struct insn *insn);

/* These need insn__decode(). */
/* The memory operand that the instruction is most likely to wait for, or NULL. */
const ZydisDecodedOperand *insn__access(const struct insn *insn);
enum recipe_op insn__op(const struct insn *insn, const ZydisDecodedOperand *access);
/* Whether it reads memory and can retire as one with the conditional branch after it. */
bool insn__fuses_with_branch(const struct insn *insn);

/* The number of the general register that `reg` is a part of, or NO_REGISTER. */
int register__number(ZydisRegister reg);
