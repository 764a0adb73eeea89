#include "arch/x86_values.h"

#define MAX_SCALE (1 << 24)

void machine__init(struct machine *machine, int bits, u64 bias, bool lenient)
{
	*machine = (struct machine){ .bits = bits, .bias = bias, .lenient = lenient };
	for (; machine->next_symbol < GENERAL_REGISTERS; machine->next_symbol++)
		machine->registers[machine->next_symbol] = value__of_symbol(machine->next_symbol);
}

static bool add_term(struct value *sum, u32 symbol, s64 scale)
{
	u32 at = 0;

	while (at < sum->count && sum->terms[at].symbol < symbol)
		at++;
	if (at < sum->count && sum->terms[at].symbol == symbol) {
		scale += sum->terms[at].scale;
		memmove(&sum->terms[at], &sum->terms[at + 1],
			(--sum->count - at) * sizeof(struct term));
	}
	if (!scale)
		return true;
	if (sum->count == VALUE_TERMS || scale > MAX_SCALE || scale < -MAX_SCALE)
		return false;
	memmove(&sum->terms[at + 1], &sum->terms[at], (sum->count++ - at) * sizeof(struct term));
	sum->terms[at] = (struct term){ symbol, (s32)scale };
	return true;
}

bool value__add(struct value *sum, const struct value *more, s64 scale)
{
	if (scale > MAX_SCALE || scale < -MAX_SCALE)
		return false;
	sum->constant += more->constant * (u64)scale;
	for (u32 i = 0; i < more->count; i++) {
		if (!add_term(sum, more->terms[i].symbol, more->terms[i].scale * scale))
			return false;
	}
	return true;
}

s32 value__scale_of(const struct value *value, u32 symbol)
{
	for (u32 i = 0; i < value->count; i++) {
		if (value->terms[i].symbol == symbol)
			return value->terms[i].scale;
	}
	return 0;
}

bool value__same_terms(const struct value *a, const struct value *b)
{
	return a->count == b->count &&
	       memcmp(a->terms, b->terms, a->count * sizeof(struct term)) == 0;
}

bool value__equal(const struct value *a, const struct value *b)
{
	return value__same_terms(a, b) && a->constant == b->constant;
}

static struct value fresh(struct machine *machine)
{
	return value__of_symbol(machine->next_symbol++);
}

struct value machine__address(struct machine *machine, const struct insn *insn,
			      const ZydisDecodedOperand *operand)
{
	int base = register__number(operand->mem.base),
	    index = register__number(operand->mem.index);
	struct value address = { .constant = (u64)operand->mem.disp.value };

	if (ZydisRegisterGetClass(operand->mem.base) == ZYDIS_REGCLASS_IP)
		address.constant += insn__end(insn) + machine->bias;
	if ((base != NO_REGISTER && !value__add(&address, &machine->registers[base], 1)) ||
	    (index != NO_REGISTER &&
	     !value__add(&address, &machine->registers[index], MAX(operand->mem.scale, 1))))
		return fresh(machine);
	return address;
}

/* Whether a register operand is wide enough for its arithmetic to be that of addresses. */
static bool is_word(const struct machine *machine, const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       register__number(operand->reg.value) != NO_REGISTER &&
	       (operand->size == machine->bits || (machine->lenient && operand->size == 32));
}

static bool add_operand(const struct machine *machine, struct value *sum,
			const ZydisDecodedOperand *operand, s64 scale)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		sum->constant += operand->imm.value.u * (u64)scale;
		return true;
	}
	return is_word(machine, operand) &&
	       value__add(sum, &machine->registers[register__number(operand->reg.value)], scale);
}

/* The new value of the first operand, a general register, where it is simple enough. */
static bool compute(struct machine *machine, const struct insn *insn, struct value *result)
{
	const ZydisDecodedOperand *to = &insn->operands[0], *from = &insn->operands[1];
	const ZydisDecodedOperand *third = &insn->operands[2];

	*result = (struct value){};
	if (insn->z.mnemonic == ZYDIS_MNEMONIC_MOV && to->size == 32 &&
	    from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		result->constant = (u32)from->imm.value.u;
		return true;
	}
	if (!is_word(machine, to))
		return false;
	switch (insn->z.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_CDQE:
		return add_operand(machine, result, from, 1);
	case ZYDIS_MNEMONIC_LEA:
		*result = machine__address(machine, insn, from);
		return insn->z.address_width == machine->bits;
	case ZYDIS_MNEMONIC_ADD:
		return add_operand(machine, result, to, 1) && add_operand(machine, result, from, 1);
	case ZYDIS_MNEMONIC_SUB:
		return add_operand(machine, result, to, 1) &&
		       add_operand(machine, result, from, -1);
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_DEC:
		result->constant = insn->z.mnemonic == ZYDIS_MNEMONIC_INC ? 1 : ~0ULL;
		return add_operand(machine, result, to, 1);
	case ZYDIS_MNEMONIC_SHL:
		return from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && from->imm.value.u < 24 &&
		       add_operand(machine, result, to, 1LL << from->imm.value.u);
	case ZYDIS_MNEMONIC_IMUL:
		return insn->z.operand_count_visible == 3 &&
		       add_operand(machine, result, from, third->imm.value.s);
	default:
		return false;
	}
}

/* How far an instruction moves a pointer that it does not name. False if it does not. */
static bool implied_move(const struct insn *insn, int reg, s64 *distance)
{
	s64 width = insn->z.operand_width / 8;

	switch (insn->z.meta.category) {
	case ZYDIS_CATEGORY_PUSH:
	case ZYDIS_CATEGORY_POP:
		*distance = insn->z.meta.category == ZYDIS_CATEGORY_PUSH ? -width : width;
		return reg == REG_SP;
	case ZYDIS_CATEGORY_STRINGOP:
		/* One step stands for many: that makes the last element the one accessed. */
		*distance = width;
		return reg == REG_SI || reg == REG_DI;
	default:
		return false;
	}
}

/* The registers that an instruction may change, as a bit set. */
static u32 written_registers(const struct insn *insn)
{
	const u32 caller_saved =
		1 << REG_AX | 1 << REG_CX | 1 << REG_DX | 1 << REG_SI | 1 << REG_DI | 0xf << 8;
	u32 written = 0;

	if (insn__is_call(insn) || insn->z.meta.category == ZYDIS_CATEGORY_SYSCALL ||
	    insn->z.meta.category == ZYDIS_CATEGORY_INTERRUPT)
		return caller_saved;
	for (int i = 0; i < insn->z.operand_count; i++) {
		const ZydisDecodedOperand *operand = &insn->operands[i];
		int reg = NO_REGISTER;

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			reg = register__number(operand->reg.value);
		/* Zydis does not list the pointers of scas and cmps as written. */
		else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
			 insn->z.meta.category == ZYDIS_CATEGORY_STRINGOP)
			reg = register__number(operand->mem.base);
		if (reg != NO_REGISTER)
			written |= 1U << reg;
	}
	return written;
}

void machine__step(struct machine *machine, const struct insn *insn)
{
	const ZydisDecodedOperand *first = &insn->operands[0];
	u32 written = written_registers(insn);
	int target = NO_REGISTER;
	struct value result = {};
	bool known = false;

	if (insn->z.mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		target = REG_SP;
		result = machine->registers[REG_BP];
		result.constant += machine->bits / 8;
		known = true;
	} else if (written && first->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		   (first->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)) {
		target = register__number(first->reg.value);
		known = compute(machine, insn, &result);
	}
	for (int reg = 0; reg < GENERAL_REGISTERS; reg++) {
		s64 distance;

		if (!(written >> reg & 1))
			continue;
		if (reg != target && implied_move(insn, reg, &distance))
			machine->registers[reg].constant += (u64)distance;
		else
			machine->registers[reg] = reg == target && known ? result : fresh(machine);
	}
}
