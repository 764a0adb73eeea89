#include "symbols/cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "symbols/frames.h"
#include "symbols/reader.h"

#define IMAGE_CODE_START 0x1000
#define MAX_TERMS 8
#define SECTION_NAMES "\0.eh_frame"

enum {
	BASE_CONSTANT = GENERAL_REGISTERS,
	BASE_FRAME,
	BASE_UNKNOWN,
};

/* What an expression comes to: base + offset, or what is stored there plus `addend`. */
struct term {
	u8 base;
	bool is_loaded;
	u64 offset;
	u64 addend;
};

/* One row of an entry's table. */
struct row {
	Dwarf_Frame *frame;
	bool is_narrow;
	u64 address;
};

struct image_head {
	Elf64_Ehdr file;
	Elf64_Shdr sections[3];
	char names[16];
};

/* 32-bit programs number their registers as instructions do. */
static const u8 wide_columns[GENERAL_REGISTERS] = { 0, 2, 1,  3,  7,  6,  4,  5,
						    8, 9, 10, 11, 12, 13, 14, 15 };

static u8 column_of(bool is_narrow, unsigned number)
{
	return is_narrow ? number : wide_columns[number];
}

static unsigned register_count(bool is_narrow)
{
	return is_narrow ? 8 : GENERAL_REGISTERS;
}

/* Two bytes of LEB128, signed or not, hold any sound factor. */
static void put_leb(vec_u8 *image, u64 number)
{
	vec_push(image, number | 0x80);
	vec_push(image, number >> 7 & 0x7f);
}

static void put_bytes(vec_u8 *image, const void *bytes, size_t size)
{
	vec_splice(image, image->len, 0, bytes, size);
}

static void end_entry(vec_u8 *image, size_t start, struct cursor steps)
{
	u32 length = image->len + steps.left - start - sizeof(length);

	put_bytes(image, steps.at, steps.left);
	memcpy(image->items + start, &length, sizeof(length));
}

static void put_entries(vec_u8 *image, const struct cfi_entry *entry, bool is_narrow)
{
	const u8 cie[] = { 0, 0, 0, 0, 0, 0, 0, 0, 1, 0 };
	size_t start = image->len, fde;

	put_bytes(image, cie, sizeof(cie));
	put_leb(image, entry->code_factor);
	put_leb(image, entry->data_factor);
	vec_push(image, entry->return_column);
	/* libdw's own defaults leave out bx. */
	for (unsigned number = 0; number < register_count(is_narrow); number++) {
		vec_push(image, DW_CFA_same_value);
		vec_push(image, column_of(is_narrow, number));
	}
	vec_push(image, DW_CFA_same_value);
	vec_push(image, entry->return_column);
	end_entry(image, start, entry->first_steps);
	fde = image->len;
	answer__put_number(image, 0, sizeof(u32));
	answer__put_number(image, image->len - start, sizeof(u32));
	answer__put_number(image, IMAGE_CODE_START, sizeof(u64));
	answer__put_number(image, entry->code.end - entry->code.start, sizeof(u64));
	end_entry(image, fde, entry->steps);
}

/* An ELF file whose .eh_frame has only this entry, in the plainest encoding. */
static void make_image(vec_u8 *image, const struct cfi_entry *entry, bool is_narrow)
{
	struct image_head head = {
		.file = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
				       EV_CURRENT },
			  .e_type = ET_EXEC,
			  .e_machine = EM_X86_64,
			  .e_version = EV_CURRENT,
			  .e_shoff = offsetof(struct image_head, sections),
			  .e_ehsize = sizeof(Elf64_Ehdr),
			  .e_shentsize = sizeof(Elf64_Shdr),
			  .e_shnum = ARRAY_SIZE(head.sections),
			  .e_shstrndx = 1 },
		.sections[1] = { .sh_type = SHT_STRTAB,
				 .sh_offset = offsetof(struct image_head, names),
				 .sh_size = sizeof(SECTION_NAMES) },
		.sections[2] = { .sh_name = 1, .sh_type = SHT_PROGBITS, .sh_offset = sizeof(head) },
		.names = SECTION_NAMES,
	};

	put_bytes(image, &head, sizeof(head));
	put_entries(image, entry, is_narrow);
	head.sections[2].sh_size = image->len - sizeof(head);
	memcpy(image->items, &head, sizeof(head));
}

static struct term of_column(const struct row *row, u64 column, u64 offset)
{
	/* A PLT's expression asks where in its entry the instruction pointer is. */
	if (column == register_count(row->is_narrow))
		return (struct term){ .base = BASE_CONSTANT, .offset = row->address + offset };
	for (unsigned number = 0; number < register_count(row->is_narrow); number++) {
		if (column_of(row->is_narrow, number) == column)
			return (struct term){ .base = number, .offset = offset };
	}
	return (struct term){ .base = BASE_UNKNOWN };
}

/* False if the operation takes operands. */
static bool to_term(const struct row *row, const Dwarf_Op *op, struct term *term)
{
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		*term = (struct term){ .base = BASE_CONSTANT, .offset = op->atom - DW_OP_lit0 };
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		*term = (struct term){ .base = BASE_CONSTANT, .offset = op->number };
	else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		*term = of_column(row, op->atom - DW_OP_breg0, op->number);
	else if (op->atom == DW_OP_bregx)
		*term = of_column(row, op->number, op->number2);
	else if (op->atom == DW_OP_call_frame_cfa)
		*term = (struct term){ .base = BASE_FRAME };
	else
		return false;
	return true;
}

static void combine(struct term *left, u8 atom, u64 right)
{
	bool is_constant = left->base == BASE_CONSTANT && !left->is_loaded;

	if (atom == DW_OP_plus || atom == DW_OP_minus)
		*(left->is_loaded ? &left->addend : &left->offset) +=
			atom == DW_OP_plus ? right : -right;
	else if (is_constant && atom == DW_OP_and)
		left->offset &= right;
	else if (is_constant && atom == DW_OP_ge)
		left->offset = (s64)left->offset >= (s64)right;
	else if (is_constant && atom == DW_OP_shl && right < 64)
		left->offset <<= right;
	else
		left->base = BASE_UNKNOWN;
}

static struct term evaluate(const struct row *row, const Dwarf_Op *ops, size_t count)
{
	const struct term unknown = { .base = BASE_UNKNOWN };
	struct term terms[MAX_TERMS + 1] = { unknown }, *top = terms;

	for (const Dwarf_Op *op = ops; count--; op++) {
		if (top < terms + MAX_TERMS && to_term(row, op, top + 1)) {
			top++;
		} else if (op->atom == DW_OP_plus_uconst) {
			combine(top, DW_OP_plus, op->number);
		} else if (op->atom == DW_OP_deref && !top->is_loaded) {
			top->is_loaded = true;
		} else if (top->base == BASE_CONSTANT && !top->is_loaded) {
			top--;
			combine(top, op->atom, top[1].offset);
		} else {
			return unknown;
		}
	}
	return *top;
}

enum whereabouts {
	IS_UNKNOWN,
	IS_UNDEFINED,
	IS_IN_PLACE,
	IS_IN_REGISTER,
	IS_IN_MEMORY,
};

static enum whereabouts locate(const struct row *row, int column, struct term *term)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(row->frame, column, room, &ops, &count) != 0)
		return IS_UNKNOWN;
	if (!count)
		return ops ? IS_UNDEFINED : IS_IN_PLACE;
	if (count == 1 && ops->atom == DW_OP_regx) {
		*term = of_column(row, ops->number, 0);
		return term->base < GENERAL_REGISTERS ? IS_IN_REGISTER : IS_UNKNOWN;
	}
	*term = evaluate(row, ops, count);
	return term->is_loaded || term->offset + INT16_MAX > 2 * INT16_MAX ? IS_UNKNOWN
									   : IS_IN_MEMORY;
}

static void read_saved(const struct row *row, struct unwind_rule *rule)
{
	for (unsigned i = 0; i < KEPT_REGISTERS; i++) {
		struct term term = {};
		enum whereabouts where =
			KEPT_REGISTER(i) < register_count(row->is_narrow)
				? locate(row, column_of(row->is_narrow, KEPT_REGISTER(i)), &term)
				: IS_UNKNOWN;

		rule->saved_at[i] = where == IS_IN_PLACE ? SAVED_IN_PLACE : SAVED_NOWHERE;
		if (where != IS_IN_MEMORY)
			continue;
		if (term.base == REGISTER_BP || (term.base == BASE_FRAME && term.offset))
			rule->saved_at[i] = (__s16)term.offset;
		rule->saved_from_bp |= (term.base == REGISTER_BP) << i;
	}
}

static bool read_frame_address(const struct row *row, struct unwind_rule *rule)
{
	struct term term;
	Dwarf_Op *ops;
	size_t count;

	/* longjmp() and setcontext() are on their way to another stack pointer. */
	if (locate(row, column_of(row->is_narrow, REGISTER_SP), &term) != IS_IN_PLACE ||
	    dwarf_frame_cfa(row->frame, &ops, &count) != 0)
		return false;
	term = evaluate(row, ops, count);
	rule->frame_register = term.base;
	rule->frame_offset = (s32)term.offset;
	rule->frame_addend = (s32)term.addend;
	rule->flags |= term.is_loaded ? RULE_DEREFERENCES : 0;
	return term.base < GENERAL_REGISTERS && (u64)rule->frame_offset == term.offset &&
	       (u64)rule->frame_addend == term.addend;
}

/* There lies the address that a callee returns to, so the frame would be its own caller. */
static bool returns_below_sp(const struct unwind_rule *rule)
{
	return rule->frame_register == REGISTER_SP &&
	       !(rule->flags & (RULE_DEREFERENCES | RULE_RETURN_IN_REGISTER)) &&
	       (s64)rule->frame_offset + rule->frame_addend + rule->return_at < 0;
}

static struct unwind_rule rule_of(const struct row *row, int return_column)
{
	struct unwind_rule rule = { .kind = RULE_CALL, .flags = row->is_narrow ? RULE_32_BITS : 0 };
	struct term term = {};
	enum whereabouts where = locate(row, return_column, &term);

	if (where == IS_UNDEFINED)
		return (struct unwind_rule){ .kind = RULE_OUTERMOST };
	if (where == IS_IN_REGISTER) {
		rule.flags |= RULE_RETURN_IN_REGISTER;
		rule.return_at = term.base;
	} else if (where == IS_IN_MEMORY && term.base == BASE_FRAME) {
		rule.return_at = (__s16)term.offset;
	} else {
		return (struct unwind_rule){};
	}
	read_saved(row, &rule);
	return read_frame_address(row, &rule) && !returns_below_sp(&rule) ? rule
									  : (struct unwind_rule){};
}

static struct unwind_rule ask_libdw(const struct cfi_entry *entry, struct row row)
{
	AUTO_VEC vec_u8 image = {};
	AUTO_ELF Elf *elf = NULL;
	struct unwind_rule rule = {};
	Dwarf_CFI *cfi;

	make_image(&image, entry, row.is_narrow);
	elf_version(EV_CURRENT);
	elf = elf_memory((char *)image.items, image.len);
	cfi = elf ? dwarf_getcfi_elf(elf) : NULL;
	if (!cfi)
		return rule;
	if (!dwarf_cfi_addrframe(cfi, IMAGE_CODE_START + row.address - entry->code.start,
				 &row.frame)) {
		rule = rule_of(&row, (int)entry->return_column);
		free(row.frame);
	}
	dwarf_cfi_end(cfi);
	return rule;
}

bool cfi__rule(const struct cfi_section *section, u64 at, u64 address, struct unwind_rule *rule)
{
	CLEANUP(cfi_entry__free) struct cfi_entry entry = {};

	if (!cfi_entry__read(&entry, section, at) || !range__has(entry.code, address) ||
	    !cfi_entry__is_sound(&entry))
		return false;
	*rule = ask_libdw(&entry,
			  (struct row){ .is_narrow = section->word == 4, .address = address });
	return true;
}

bool cfi__rule_in(struct binary *binary, u64 address, struct unwind_rule *rule)
{
	u64 at;

	return frames__entry(binary, address, &at) &&
	       cfi__rule(&(struct cfi_section){ .file = binary, .word = binary->bits / 8 }, at,
			 address, rule);
}
