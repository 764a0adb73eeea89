/* What a listing needs of an instruction, apart from its text. */
#include "arch/x86_insn.h"

static enum transfer transfer_of(const struct insn *insn)
{
	if (insn__is_call(insn))
		return TRANSFER_CALL;
	if (insn->z.meta.category == ZYDIS_CATEGORY_RET)
		return TRANSFER_RETURN;
	return insn->z.raw.imm[0].is_relative || insn__is_indirect_jump(insn) ? TRANSFER_JUMP
									      : TRANSFER_NONE;
}

/* With no base register, a displacement is the address of a variable or of an array. */
static bool find_data(const struct insn *insn, u64 *address)
{
	for (int i = 0; i < insn->z.operand_count_visible; i++) {
		const ZydisDecodedOperandMem *memory = &insn->operands[i].mem;

		if (insn->operands[i].type != ZYDIS_OPERAND_TYPE_MEMORY ||
		    memory->segment == ZYDIS_REGISTER_FS || memory->segment == ZYDIS_REGISTER_GS)
			continue;
		*address = (u64)memory->disp.value;
		if (memory->base == ZYDIS_REGISTER_RIP) {
			*address += insn__end(insn);
			return true;
		}
		if (memory->base == ZYDIS_REGISTER_NONE && memory->type != ZYDIS_MEMOP_TYPE_AGEN &&
		    memory->disp.value >= (s64)PAGE_BYTES && !insn__is_padding(insn))
			return true;
	}
	return false;
}

struct outline arch__outline(struct code_bytes code)
{
	struct outline outline = {};
	struct insn insn;

	if (!insn__scan(&insn, code.bytes, code.size, code.bits, code.address))
		return outline;
	outline.length = insn.z.length;
	outline.transfer = transfer_of(&insn);
	if (insn__direct_target(&insn, &outline.reference))
		outline.refers_to = REFERS_TO_TARGET;
	else if (insn.z.raw.disp.size >= 32 &&
		 insn__decode(&insn, code.bytes, code.size, code.bits, code.address) &&
		 find_data(&insn, &outline.reference))
		outline.refers_to = REFERS_TO_DATA;
	if (code.bits == 32)
		outline.reference &= UINT32_MAX;
	return outline;
}

/* glibc begins the entry of its return from a signal handler one byte early, for unwinders. */
size_t arch__lead_in(const u8 *bytes, size_t size)
{
	/* mov $SYS_rt_sigreturn,%rax; syscall */
	static const u8 restorer[] = { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 };

	return size > sizeof(restorer) && memcmp(bytes + 1, restorer, sizeof(restorer)) == 0;
}
