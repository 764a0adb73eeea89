#include "arch/x86_insn.h"

#include <elf.h>

static ZydisDecoder decoder_for(int bits)
{
	ZydisDecoder decoder;

	if (bits == 32)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return decoder;
}

bool insn__scan(struct insn *insn, const u8 *bytes, size_t size, int bits, u64 address)
{
	ZydisDecoder decoder = decoder_for(bits);

	insn->address = address;
	return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &insn->z));
}

bool insn__decode(struct insn *insn, const u8 *bytes, size_t size, int bits, u64 address)
{
	ZydisDecoder decoder = decoder_for(bits);

	insn->address = address;
	return ZYAN_SUCCESS(
		ZydisDecoderDecodeFull(&decoder, bytes, size, &insn->z, insn->operands));
}

bool insn__direct_target(const struct insn *insn, u64 *target)
{
	if (!insn->z.raw.imm[0].is_relative)
		return false;
	*target = insn__end(insn) + (u64)insn->z.raw.imm[0].value.s;
	return true;
}

bool insn__is_call(const struct insn *insn)
{
	return insn->z.meta.category == ZYDIS_CATEGORY_CALL;
}

bool insn__is_indirect_jump(const struct insn *insn)
{
	return insn->z.mnemonic == ZYDIS_MNEMONIC_JMP && !insn->z.raw.imm[0].is_relative;
}

bool insn__is_conditional(const struct insn *insn)
{
	return insn->z.meta.category == ZYDIS_CATEGORY_COND_BR;
}

bool insn__is_padding(const struct insn *insn)
{
	return insn->z.mnemonic == ZYDIS_MNEMONIC_NOP;
}

bool insn__falls_through(const struct insn *insn)
{
	/* Two zero bytes decode as `add %al,(%rax)`, which is filler and never code. */
	if (insn->z.length == 2 && insn->z.mnemonic == ZYDIS_MNEMONIC_ADD && !insn->z.opcode &&
	    !insn->z.raw.modrm.mod && !insn->z.raw.modrm.reg && !insn->z.raw.modrm.rm)
		return false;
	return insn->z.mnemonic != ZYDIS_MNEMONIC_JMP &&
	       insn->z.meta.category != ZYDIS_CATEGORY_RET &&
	       insn->z.mnemonic != ZYDIS_MNEMONIC_UD2 && insn->z.mnemonic != ZYDIS_MNEMONIC_INT3;
}

u32 insn__flag_states(const struct insn *insn, bool taken)
{
	/* The states in which each flag is set; see recipe__flag_state(). */
	const u32 cf = 0xaaaaaaaa, pf = 0xcccccccc, zf = 0xf0f0f0f0, sf = 0xff00ff00,
		  of = 0xffff0000;
	/* In the order of the condition codes: o, b, e, be, s, p, l, le. Odd codes negate. */
	const u32 conditions[] = { of, cf, zf, cf | zf, sf, pf, sf ^ of, zf | (sf ^ of) };
	u8 jcc_row = insn->z.opcode_map == ZYDIS_OPCODE_MAP_DEFAULT ? 0x70 : 0x80;
	u32 states = conditions[insn->z.opcode >> 1 & 7];

	/* jmp, loop and jrcxz say nothing of the flags. */
	if (!insn__is_conditional(insn) || (insn->z.opcode & 0xf0) != jcc_row)
		return ALL_FLAG_STATES;
	return (insn->z.opcode & 1) == taken ? ~states : states;
}

bool insn__is_slow_arithmetic(const struct insn *insn)
{
	const char *name = ZydisMnemonicGetString(insn->z.mnemonic);

	/* rsqrt is a quick table look-up. */
	return strstr(name, "div") || (strstr(name, "sqrt") && !strstr(name, "rsqrt"));
}

bool insn__is_repeated(const struct insn *insn)
{
	return insn->z.meta.category == ZYDIS_CATEGORY_STRINGOP &&
	       (insn->z.attributes &
		(ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE));
}

static bool writes(const ZydisDecodedOperand *operand)
{
	return (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
}

const ZydisDecodedOperand *insn__access(const struct insn *insn)
{
	const ZydisDecodedOperand *chosen = NULL;

	if (insn__is_padding(insn) || !insn__falls_through(insn) || insn__is_call(insn))
		return NULL;
	for (int i = 0; i < insn->z.operand_count; i++) {
		const ZydisDecodedOperand *operand = &insn->operands[i];

		if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
		    (operand->mem.type != ZYDIS_MEMOP_TYPE_MEM &&
		     operand->mem.type != ZYDIS_MEMOP_TYPE_VSIB))
			continue;
		/* `push (%rax)` waits for its operand, not for the stack. */
		if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT)
			return operand;
		if (!chosen || writes(operand))
			chosen = operand;
	}
	return chosen;
}

enum recipe_op insn__op(const struct insn *insn, const ZydisDecodedOperand *access)
{
	if ((insn->z.attributes & ZYDIS_ATTRIB_HAS_LOCK) || insn->z.mnemonic == ZYDIS_MNEMONIC_XCHG)
		return RECIPE_LOCK;
	return writes(access) ? RECIPE_STORE : RECIPE_LOAD;
}

bool insn__fuses_with_branch(const struct insn *insn)
{
	const ZydisDecodedOperand *access = insn__access(insn);

	switch (insn->z.mnemonic) {
	case ZYDIS_MNEMONIC_CMP:
	case ZYDIS_MNEMONIC_TEST:
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_AND:
	case ZYDIS_MNEMONIC_OR:
	case ZYDIS_MNEMONIC_XOR:
		return access && !writes(access);
	default:
		return false;
	}
}

int register__number(ZydisRegister reg)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);

	if (ZydisRegisterGetClass(whole) != ZYDIS_REGCLASS_GPR64)
		return NO_REGISTER;
	return (u8)ZydisRegisterGetId(whole);
}

size_t arch__instruction_length(const u8 *bytes, size_t size, int bits)
{
	struct insn insn;

	return insn__scan(&insn, bytes, size, bits, 0) ? insn.z.length : 0;
}

bool arch__plt_slot(const u8 *bytes, size_t size, int bits, u64 address, u64 got, u64 *slot)
{
	struct insn insn;

	for (size_t at = 0; at < size; at += insn.z.length) {
		const ZydisDecodedOperand *operand = &insn.operands[0];

		if (!insn__decode(&insn, bytes + at, size - at, bits, address + at))
			break;
		if (!insn__is_indirect_jump(&insn) || operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
			continue;
		*slot = (u64)operand->mem.disp.value;
		if (operand->mem.base == ZYDIS_REGISTER_RIP)
			*slot += insn__end(&insn);
		else if (operand->mem.base == ZYDIS_REGISTER_EBX)
			*slot += got;
		return true;
	}
	return false;
}

int arch__bits_of_machine(unsigned machine)
{
	if (machine == EM_X86_64)
		return 64;
	return machine == EM_386 ? 32 : 0;
}
