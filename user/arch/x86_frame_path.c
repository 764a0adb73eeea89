#include "arch/x86_frame_path.h"

#include "unwind.h"

#define UNKNOWN ((struct symbolic){})

struct symbolic symbolic__plus(struct symbolic value, s64 offset)
{
	*(value.is_loaded ? &value.addend : &value.offset) += offset;
	return value.is_known ? value : UNKNOWN;
}

void frame_path__init(struct frame_path *path, u64 ip, int bits)
{
	*path = (struct frame_path){ .ip = ip, .word = bits / 8 };
	for (u8 number = 0; number < GENERAL_REGISTERS; number++)
		path->registers[number] = symbolic__of(number);
}

static u32 find_pushed(const struct frame_path *path, struct symbolic address)
{
	u32 i = 0;

	while (i < path->pushed_count && !symbolic__equal(path->pushed[i].address, address))
		i++;
	return i;
}

struct symbolic frame_path__load(const struct frame_path *path, struct symbolic address)
{
	u32 i = find_pushed(path, address);

	if (i < path->pushed_count)
		return path->pushed[i].value;
	if (!address.is_known || address.is_loaded || address.base == BASE_ALIGNED)
		return UNKNOWN;
	address.is_loaded = true;
	return address;
}

static bool store(struct frame_path *path, struct symbolic address, struct symbolic value)
{
	u32 i = find_pushed(path, address);

	if (!address.is_known)
		return true;
	if (i == MAX_PUSHED)
		return false;
	path->pushed[i] = (struct pushed){ address, value };
	path->pushed_count += i == path->pushed_count;
	return true;
}

static bool is_kept(const struct frame_path *path, int number)
{
	return KEPT_REGISTER_SET >> number & 1 || (path->word == 4 && number >= REG_SI);
}

void frame_path__call(struct frame_path *path)
{
	struct symbolic sp = path->registers[REG_SP];

	if (!symbolic__is_near(path->highest_call, sp.base) ||
	    sp.offset > path->highest_call.offset)
		path->highest_call = sp;
	for (int number = 0; number < GENERAL_REGISTERS; number++) {
		if (number != REG_SP && !is_kept(path, number))
			path->registers[number] = UNKNOWN;
	}
}

/* The number of the general register that an operand is the whole of, or NO_REGISTER. */
static int whole_register(const struct frame_path *path, const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->size == path->word * 8
		       ? register__number(operand->reg.value)
		       : NO_REGISTER;
}

static struct symbolic address_of(const struct frame_path *path, const ZydisDecodedOperand *operand)
{
	int base = register__number(operand->mem.base);

	return base == NO_REGISTER || operand->mem.index != ZYDIS_REGISTER_NONE
		       ? UNKNOWN
		       : symbolic__plus(path->registers[base], operand->mem.disp.value);
}

static struct symbolic value_of(const struct frame_path *path, const ZydisDecodedOperand *operand)
{
	int number = whole_register(path, operand);

	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return frame_path__load(path, address_of(path, operand));
	return number == NO_REGISTER ? UNKNOWN : path->registers[number];
}

static void pop(struct frame_path *path, int number)
{
	struct symbolic value = frame_path__load(path, path->registers[REG_SP]);

	path->registers[REG_SP] = symbolic__plus(path->registers[REG_SP], path->word);
	if (number != NO_REGISTER)
		path->registers[number] = value;
	if (number == REG_BP)
		path->bp_popped_at = path->registers[REG_SP];
}

bool frame_path__push(struct frame_path *path, struct symbolic value)
{
	path->registers[REG_SP] = symbolic__plus(path->registers[REG_SP], -path->word);
	return store(path, path->registers[REG_SP], value);
}

/* Of all stores, only one that saves a kept register on the stack bears on the frame. */
static bool save(struct frame_path *path, const ZydisDecodedOperand *operands)
{
	struct symbolic address = address_of(path, operands), value = value_of(path, operands + 1);

	return !symbolic__is_near(address, REG_SP) || !is_kept(path, value.base) ||
	       !symbolic__equal(value, symbolic__of(value.base)) || store(path, address, value);
}

static void clobber(struct frame_path *path, const struct insn *insn)
{
	for (int i = 0; i < insn->z.operand_count; i++) {
		const ZydisDecodedOperand *operand = &insn->operands[i];
		int number = operand->type == ZYDIS_OPERAND_TYPE_REGISTER
				     ? register__number(operand->reg.value)
				     : NO_REGISTER;

		if (number != NO_REGISTER && operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) {
			path->registers[number] = UNKNOWN;
			path->uses_bp |= number == REG_BP;
		}
	}
}

static void compute(struct frame_path *path, const struct insn *insn)
{
	const ZydisDecodedOperand *source = &insn->operands[1];
	int target = insn->z.operand_count ? whole_register(path, insn->operands) : NO_REGISTER;
	ZydisMnemonic mnemonic = target == NO_REGISTER ? ZYDIS_MNEMONIC_INVALID : insn->z.mnemonic;

	if (mnemonic == ZYDIS_MNEMONIC_MOV)
		path->registers[target] = value_of(path, source);
	else if (mnemonic == ZYDIS_MNEMONIC_LEA)
		path->registers[target] = address_of(path, source);
	else if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
		 source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && target != REG_BP)
		path->registers[target] = symbolic__plus(
			path->registers[target],
			(s64)(s32)source->imm.value.s * (mnemonic == ZYDIS_MNEMONIC_ADD ? 1 : -1));
	else if (mnemonic == ZYDIS_MNEMONIC_AND && target == REG_SP &&
		 path->registers[REG_SP].base != BASE_ALIGNED)
		path->registers[target] = symbolic__of(BASE_ALIGNED);
	else
		clobber(path, insn);
	if (target == REG_BP && insn->operands->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
		path->uses_bp |= path->registers[REG_BP].base != REG_SP &&
				 path->registers[REG_BP].base != REG_BP;
}

bool frame_path__run(struct frame_path *path, const struct insn *insn)
{
	switch (insn->z.mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
		return frame_path__push(path, value_of(path, insn->operands));
	case ZYDIS_MNEMONIC_PUSHFD:
	case ZYDIS_MNEMONIC_PUSHFQ:
		return frame_path__push(path, UNKNOWN);
	case ZYDIS_MNEMONIC_POP:
		pop(path, whole_register(path, insn->operands));
		return true;
	case ZYDIS_MNEMONIC_POPFD:
	case ZYDIS_MNEMONIC_POPFQ:
		pop(path, NO_REGISTER);
		return true;
	case ZYDIS_MNEMONIC_LEAVE:
		path->registers[REG_SP] = path->registers[REG_BP];
		pop(path, REG_BP);
		return true;
	case ZYDIS_MNEMONIC_SYSENTER: /* it comes back with the sp that it had */
		return true;
	case ZYDIS_MNEMONIC_MOV:
		if (insn->operands->type == ZYDIS_OPERAND_TYPE_MEMORY)
			return save(path, insn->operands);
		break;
	default:
		break;
	}
	compute(path, insn);
	return insn__falls_through(insn) && insn->z.mnemonic != ZYDIS_MNEMONIC_HLT;
}
