#include "arch/x86_step.h"

#include "base/text.h"

#define VECTOR_REGISTERS 16

static const struct abi {
	u8 general[16]; /* DWARF's numbers, in the order of the encoding */
	u8 first_vector;
	u64 preserved; /* by a call */
	u8 arguments[6];
	u8 argument_count;
} abi_64 = { { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 },
	     17,
	     0xf0c8,
	     { 5, 4, 1, 2, 8, 9 },
	     6 },
  abi_32 = { { 0, 1, 2, 3, 4, 5, 6, 7 }, 21, 0xf8, {}, 0 };

static const struct abi *abi_of(const struct insn *insn)
{
	return insn->z.stack_width == 64 ? &abi_64 : &abi_32;
}

void step__describe_abi(struct routine *routine, int bits)
{
	const struct abi *abi = bits == 64 ? &abi_64 : &abi_32;

	routine->word = routine->entry_depth = bits / 8;
	routine->stack_pointer = abi->general[REG_SP];
	routine->result = abi->general[REG_AX];
	routine->results = REGISTER_BIT(routine->result) | REGISTER_BIT(abi->general[REG_DX]) |
			   3ULL << abi->first_vector;
	routine->arguments = abi->arguments;
	routine->argument_count = abi->argument_count;
}

const char *routine__register_name(const struct routine *routine, u8 number)
{
	const struct abi *abi = routine->word == 8 ? &abi_64 : &abi_32;
	const u8 *general = memchr(abi->general, number, sizeof(abi->general));
	ZydisRegisterClass class = routine->word == 8 ? ZYDIS_REGCLASS_GPR64 : ZYDIS_REGCLASS_GPR32;

	return ZydisRegisterGetString(
		general ? ZydisRegisterEncode(class, general - abi->general)
			: ZydisRegisterEncode(ZYDIS_REGCLASS_XMM, number - abi->first_vector));
}

static u8 number_of(const struct insn *insn, ZydisRegister reg)
{
	ZydisRegisterClass class = ZydisRegisterGetClass(reg);
	int general = register__number(reg);
	u8 id = ZydisRegisterGetId(reg);

	if (general != NO_REGISTER)
		return abi_of(insn)->general[general];
	if (class >= ZYDIS_REGCLASS_XMM && class <= ZYDIS_REGCLASS_ZMM && id < VECTOR_REGISTERS)
		return abi_of(insn)->first_vector + id;
	return STEP_NO_REGISTER;
}

static u8 register_of(const struct insn *insn, int operand)
{
	return insn->operands[operand].type == ZYDIS_OPERAND_TYPE_REGISTER
		       ? number_of(insn, insn->operands[operand].reg.value)
		       : STEP_NO_REGISTER;
}

static struct sum sum_of(u8 base, u8 index, s64 scale, s64 constant)
{
	return (struct sum){ constant, index == STEP_NO_REGISTER ? 0 : scale, base, index, false };
}

static struct sum address_of(const struct insn *insn, const ZydisDecodedOperandMem *memory)
{
	struct sum sum = sum_of(number_of(insn, memory->base), number_of(insn, memory->index),
				MAX(memory->scale, 1), memory->disp.value);

	sum.is_relative = memory->base == ZYDIS_REGISTER_RIP;
	if (sum.is_relative)
		sum.constant = (s64)(insn__end(insn) + (u64)sum.constant);
	return sum;
}

/* A register or an immediate. */
static struct sum value_of(const struct insn *insn, int operand)
{
	const ZydisDecodedOperand *it = &insn->operands[operand];

	return sum_of(register_of(insn, operand), STEP_NO_REGISTER, 0,
		      it->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? it->imm.value.s : 0);
}

static enum step_data data_of(const struct insn *insn, const ZydisDecodedOperand *operand)
{
	const char *name = ZydisMnemonicGetString(insn->z.mnemonic);
	bool is_float = operand->element_type >= ZYDIS_ELEMENT_TYPE_FLOAT16 &&
			operand->element_type <= ZYDIS_ELEMENT_TYPE_FLOAT80;

	name += name[0] == 'v';
	if (text__starts_with(name, "mov") && (operand->size > 64 || strpbrk(name + 3, "qp")) &&
	    !strstr(name, "dup"))
		return DATA_ANY;
	return is_float ? DATA_FLOAT : DATA_INTEGER;
}

static const ZydisDecodedOperand *operand_in_memory(const struct insn *insn)
{
	bool branches = insn__is_call(insn) || insn__is_indirect_jump(insn);

	if (branches && insn->operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY)
		return &insn->operands[0];
	return insn__access(insn);
}

static u64 bits_of(const struct insn *insn)
{
	const ZydisDecodedOperand *mask = &insn->operands[1];

	if (mask->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return 0;
	if (insn->z.mnemonic == ZYDIS_MNEMONIC_AND)
		return ~mask->imm.value.u;
	return insn->z.mnemonic == ZYDIS_MNEMONIC_TEST || insn->z.mnemonic == ZYDIS_MNEMONIC_OR ||
			       insn->z.mnemonic == ZYDIS_MNEMONIC_XOR
		       ? mask->imm.value.u
		       : 0;
}

static struct step_access access_of(const struct insn *insn)
{
	const ZydisDecodedOperand *operand = operand_in_memory(insn);
	struct step_access access = { .address = sum_of(STEP_NO_REGISTER, STEP_NO_REGISTER, 0, 0) };

	if (!operand)
		return access;
	access.address = address_of(insn, &operand->mem);
	access.size = MAX(operand->size / 8, 1);
	access.reads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
	access.writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
	access.is_thread_local = operand->mem.segment == ZYDIS_REGISTER_FS ||
				 operand->mem.segment == ZYDIS_REGISTER_GS;
	access.is_repeated = insn__is_repeated(insn);
	access.data = data_of(insn, operand);
	access.bits = bits_of(insn);
	if (insn->z.meta.category == ZYDIS_CATEGORY_PUSH && access.writes)
		access.address.constant -= access.size;
	return access;
}

static void note_registers(const struct insn *insn, struct step *step)
{
	for (int i = 0; i < insn->z.operand_count; i++) {
		ZydisOperandActions actions = insn->operands[i].actions;
		u8 number = register_of(insn, i);

		if (actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE))
			step->reads |= REGISTER_BIT(number);
		if (actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			step->writes |= REGISTER_BIT(number);
	}
}

static void set(struct step *step, enum step_kind kind, struct sum value)
{
	step->kind = kind;
	step->value = value;
}

static void set_detail(struct step *step, enum step_detail detail, struct sum value)
{
	set(step, STEP_OTHER, value);
	step->detail = detail;
}

/* How far up in its register an operand is: %ah is the second byte. */
static int lowest_bit(const struct insn *insn, int operand)
{
	const ZydisDecodedOperand *it = &insn->operands[operand];

	return it->type == ZYDIS_OPERAND_TYPE_REGISTER && it->reg.value >= ZYDIS_REGISTER_AH &&
			       it->reg.value <= ZYDIS_REGISTER_BH
		       ? 8
		       : 0;
}

static void describe_move(const struct insn *insn, struct step *step)
{
	/* With three operands it merges two registers, or has a mask. */
	if (insn->z.operand_count_visible != 2)
		return;
	if (step->access.writes)
		set(step, STEP_STORE, value_of(insn, 1));
	else if (step->access.reads)
		step->kind = STEP_LOAD;
	else
		set(step, STEP_SUM, value_of(insn, 1));
	if (step->kind == STEP_SUM && step->value.base != STEP_NO_REGISTER)
		step->width = MIN(step->width, insn->operands[1].size / 8);
	if (step->kind == STEP_SUM && lowest_bit(insn, 1))
		set_detail(step, DETAIL_SHIFTS_RIGHT,
			   sum_of(step->value.base, STEP_NO_REGISTER, 0, 8));
}

static void describe_address(const struct insn *insn, struct step *step)
{
	set(step, STEP_SUM, address_of(insn, &insn->operands[1].mem));
	step->reads = sum__registers(&step->value);
}

/* x ^ x and x - x, which wait for nothing. */
static void describe_zeroing(const struct insn *insn, struct step *step)
{
	int last = insn->z.operand_count_visible - 1;

	if (step->access.size || insn->operands[last].type != ZYDIS_OPERAND_TYPE_REGISTER ||
	    insn->operands[last].reg.value != insn->operands[last - 1].reg.value)
		return;
	set(step, STEP_SUM, sum_of(STEP_NO_REGISTER, STEP_NO_REGISTER, 0, 0));
	step->reads = 0;
}

static void describe_addition(const struct insn *insn, struct step *step)
{
	ZydisMnemonic mnemonic = insn->z.mnemonic;
	s64 sign = mnemonic == ZYDIS_MNEMONIC_SUB || mnemonic == ZYDIS_MNEMONIC_DEC ? -1 : 1;
	struct sum more = insn->z.operand_count_visible == 1
				  ? sum_of(STEP_NO_REGISTER, STEP_NO_REGISTER, 0, 1)
				  : value_of(insn, 1);

	if (!step->access.size)
		set(step, STEP_SUM, sum_of(step->target, more.base, sign, sign * more.constant));
	else if (!step->access.writes && sign > 0)
		step->kind = STEP_ADD_LOADED;
	else if (step->access.writes)
		set_detail(step, DETAIL_ADDS_TO_MEMORY,
			   sum_of(STEP_NO_REGISTER, more.base, sign, sign * more.constant));
	if (mnemonic == ZYDIS_MNEMONIC_SUB)
		describe_zeroing(insn, step);
}

static void describe_multiple(const struct insn *insn, struct step *step)
{
	int last = insn->z.operand_count_visible - 1;
	s64 factor = value_of(insn, last).constant;

	if (insn->z.mnemonic == ZYDIS_MNEMONIC_SHL)
		factor = factor && (u64)factor < 31 ? 1 << factor : 0;
	if (factor && !step->access.size)
		set(step, STEP_SUM,
		    sum_of(STEP_NO_REGISTER, register_of(insn, last - 1), factor, 0));
	else if (insn->z.mnemonic == ZYDIS_MNEMONIC_IMUL && last)
		set_detail(step, DETAIL_MULTIPLIES,
			   sum_of(STEP_NO_REGISTER, STEP_NO_REGISTER, 0, factor));
}

static void describe_shift(const struct insn *insn, struct step *step)
{
	s64 count = value_of(insn, 1).constant & 63;

	if (count && !step->access.size)
		set_detail(step, DETAIL_SHIFTS_RIGHT,
			   sum_of(step->target, STEP_NO_REGISTER, 0, count));
}

/* The second operand, with a constant moved to the bits that it is for. */
static struct sum mask_of(const struct insn *insn)
{
	struct sum mask = value_of(insn, 1);

	if (lowest_bit(insn, 0))
		mask.constant = (mask.constant & 0xff) << 8;
	return mask;
}

static void describe_test(const struct insn *insn, struct step *step)
{
	if (insn->operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		set_detail(step, DETAIL_TESTS, mask_of(insn));
}

static void describe_merge(const struct insn *insn, struct step *step)
{
	if (insn->z.mnemonic == ZYDIS_MNEMONIC_XOR)
		describe_zeroing(insn, step);
	if (step->kind == STEP_OTHER)
		set_detail(step, DETAIL_MERGES, mask_of(insn));
}

static void describe_negation(const struct insn *insn UNUSED, struct step *step)
{
	if (!step->access.size)
		set(step, STEP_SUM, sum_of(STEP_NO_REGISTER, step->target, -1, 0));
}

static void describe_mask(const struct insn *insn, struct step *step)
{
	if (step->access.size || insn->operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return;
	set(step, STEP_MASK, mask_of(insn));
	if (step->width < 4)
		step->value.constant |=
			~((step->width == 1 ? 0xffL : 0xffffL) << lowest_bit(insn, 0));
}

static void describe_swap(const struct insn *insn, struct step *step)
{
	if (step->target == STEP_NO_REGISTER)
		step->target = register_of(insn, 1);
	set(step, STEP_SWAP, value_of(insn, step->access.size ? 0 : 1));
}

static void describe_widening(const struct insn *insn, struct step *step)
{
	set(step, STEP_SUM, value_of(insn, 1));
	step->width = insn->operands[1].size / 8;
}

static void describe_stack(const struct insn *insn, struct step *step)
{
	bool pushes = insn->z.mnemonic == ZYDIS_MNEMONIC_PUSH;
	u64 stack_pointer = REGISTER_BIT(abi_of(insn)->general[REG_SP]);

	step->stack_change = (pushes ? -1 : 1) * insn->z.operand_width / 8;
	step->reads &= ~stack_pointer;
	step->writes &= ~stack_pointer;
	if (insn->operands[0].type != ZYDIS_OPERAND_TYPE_MEMORY)
		set(step, pushes ? STEP_STORE : STEP_LOAD, value_of(insn, 0));
}

static void describe_call(const struct insn *insn, struct step *step)
{
	u64 callee = 0;

	insn__direct_target(insn, &callee);
	set(step, STEP_CALL, sum_of(register_of(insn, 0), STEP_NO_REGISTER, 0, callee));
	step->target = STEP_NO_REGISTER;
	step->reads = REGISTER_BIT(step->value.base);
	step->writes = ((1ULL << STEP_REGISTERS) - 1) & ~abi_of(insn)->preserved;
}

#define ALSO_AVX(name) [ZYDIS_MNEMONIC_##name] = describe_move, [ZYDIS_MNEMONIC_V##name]

static void (*const describers[ZYDIS_MNEMONIC_MAX_VALUE + 1])(const struct insn *,
							      struct step *) = {
	[ZYDIS_MNEMONIC_MOV] = describe_move,
	[ZYDIS_MNEMONIC_MOVZX] = describe_move,
	[ZYDIS_MNEMONIC_MOVSX] = describe_move,
	[ZYDIS_MNEMONIC_MOVSXD] = describe_move,
	ALSO_AVX(MOVD) = describe_move,
	ALSO_AVX(MOVQ) = describe_move,
	ALSO_AVX(MOVSS) = describe_move,
	ALSO_AVX(MOVSD) = describe_move,
	ALSO_AVX(MOVAPS) = describe_move,
	ALSO_AVX(MOVUPS) = describe_move,
	ALSO_AVX(MOVAPD) = describe_move,
	ALSO_AVX(MOVUPD) = describe_move,
	ALSO_AVX(MOVDQA) = describe_move,
	ALSO_AVX(MOVDQU) = describe_move,
	[ZYDIS_MNEMONIC_LEA] = describe_address,
	[ZYDIS_MNEMONIC_CDQE] = describe_widening,
	[ZYDIS_MNEMONIC_ADD] = describe_addition,
	[ZYDIS_MNEMONIC_SUB] = describe_addition,
	[ZYDIS_MNEMONIC_INC] = describe_addition,
	[ZYDIS_MNEMONIC_DEC] = describe_addition,
	[ZYDIS_MNEMONIC_SHL] = describe_multiple,
	[ZYDIS_MNEMONIC_IMUL] = describe_multiple,
	[ZYDIS_MNEMONIC_XOR] = describe_merge,
	[ZYDIS_MNEMONIC_OR] = describe_merge,
	[ZYDIS_MNEMONIC_TEST] = describe_test,
	[ZYDIS_MNEMONIC_SHR] = describe_shift,
	[ZYDIS_MNEMONIC_SAR] = describe_shift,
	[ZYDIS_MNEMONIC_PXOR] = describe_zeroing,
	[ZYDIS_MNEMONIC_XORPS] = describe_zeroing,
	[ZYDIS_MNEMONIC_VPXOR] = describe_zeroing,
	[ZYDIS_MNEMONIC_AND] = describe_mask,
	[ZYDIS_MNEMONIC_XCHG] = describe_swap,
	[ZYDIS_MNEMONIC_PUSH] = describe_stack,
	[ZYDIS_MNEMONIC_POP] = describe_stack,
	[ZYDIS_MNEMONIC_CALL] = describe_call,
	[ZYDIS_MNEMONIC_NEG] = describe_negation,
};

struct step step__of(const struct insn *insn)
{
	struct step step = { .address = insn->address,
			     .length = insn->z.length,
			     .value = sum_of(STEP_NO_REGISTER, STEP_NO_REGISTER, 0, 0),
			     .access = access_of(insn),
			     .target = STEP_NO_REGISTER,
			     .is_padding = insn__is_padding(insn) };

	if (step.is_padding || !insn->z.operand_count)
		return step;
	note_registers(insn, &step);
	if (insn->operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
		step.target = register_of(insn, 0);
	step.width = insn->operands[0].size / 8;
	if (insn->z.meta.category == ZYDIS_CATEGORY_CMOV)
		set(&step, STEP_SELECT, value_of(insn, 1));
	else if (describers[insn->z.mnemonic] && insn->z.meta.category != ZYDIS_CATEGORY_STRINGOP)
		describers[insn->z.mnemonic](insn, &step);
	if (step.target == STEP_NO_REGISTER && step.kind != STEP_STORE && step.kind != STEP_CALL)
		step.kind = STEP_OTHER;
	return step;
}
