/* Instructions as text, spelled as nearly like objdump's as Zydis allows. */
#include "arch/x86_insn.h"
#include "base/text.h"

static void configure(ZydisFormatter *formatter, enum syntax syntax)
{
	static const struct {
		ZydisFormatterProperty property;
		ZyanUPointer value;
	} properties[] = {
		{ ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, false },
		{ ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, true },
		{ ZYDIS_FORMATTER_PROP_FORCE_SCALE_ONE, true },
		{ ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_ADDR_PADDING_RELATIVE, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED },
	};
	bool intel = syntax == SYNTAX_INTEL;

	ZydisFormatterInit(formatter,
			   intel ? ZYDIS_FORMATTER_STYLE_INTEL : ZYDIS_FORMATTER_STYLE_ATT);
	ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_FORCE_SIZE, intel);
	array_for_each(setting, properties)
		ZydisFormatterSetProperty(formatter, setting->property, setting->value);
}

/* Zydis keeps Intel's names for the widening moves. */
static bool add_widening_move(struct writer *out, const struct insn *insn)
{
	static const char letters[] = { [1] = 'b', [2] = 'w', [4] = 'l', [8] = 'q' };
	ZydisMnemonic mnemonic = insn->z.mnemonic;

	if (mnemonic != ZYDIS_MNEMONIC_MOVZX && mnemonic != ZYDIS_MNEMONIC_MOVSX &&
	    mnemonic != ZYDIS_MNEMONIC_MOVSXD)
		return false;
	writer__add(out, "mov%c%c%c", mnemonic == ZYDIS_MNEMONIC_MOVZX ? 'z' : 's',
		    letters[insn->operands[1].size / 8], letters[insn->operands[0].size / 8]);
	return true;
}

/* Zydis has jnz and jnbe where compilers write jne and ja. */
static bool add_conditional(struct writer *out, const struct insn *insn)
{
	static const char *const conditions[] = { "o", "no", "b", "ae", "e", "ne", "be", "a",
						  "s", "ns", "p", "np", "l", "ge", "le", "g" };
	static const char *const escaped[16] = { [4] = "cmov", [8] = "j", [9] = "set" };
	u8 row = insn->z.opcode >> 4;
	const char *stem = NULL;

	if (insn->z.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
		return false;
	if (insn->z.opcode_map == ZYDIS_OPCODE_MAP_0F)
		stem = escaped[row];
	else if (insn->z.opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && row == 7)
		stem = "j";
	if (stem)
		writer__add(out, "%s%s", stem, conditions[insn->z.opcode & 15]);
	return stem;
}

static bool add_sign_extension(struct writer *out, const struct insn *insn)
{
	static const struct {
		ZydisMnemonic mnemonic;
		const char *name;
	} names[] = {
		{ ZYDIS_MNEMONIC_CBW, "cbtw" },	 { ZYDIS_MNEMONIC_CWDE, "cwtl" },
		{ ZYDIS_MNEMONIC_CDQE, "cltq" }, { ZYDIS_MNEMONIC_CWD, "cwtd" },
		{ ZYDIS_MNEMONIC_CDQ, "cltd" },	 { ZYDIS_MNEMONIC_CQO, "cqto" },
	};

	array_for_each(entry, names) {
		if (entry->mnemonic == insn->z.mnemonic) {
			writer__add(out, "%s", entry->name);
			return true;
		}
	}
	return false;
}

/* Where the result goes to %st(i), AT&T syntax swaps fsub with fsubr, and fdiv with fdivr. */
static bool add_reversed_x87(struct writer *out, const struct insn *insn)
{
	static const char *const stems[8] = { [4] = "fsub", "fsubr", "fdiv", "fdivr" };
	const char *stem = stems[insn->z.raw.modrm.reg];

	if (insn->z.meta.category != ZYDIS_CATEGORY_X87_ALU || insn->z.raw.modrm.mod != 3 ||
	    (insn->z.opcode != 0xdc && insn->z.opcode != 0xde) || !stem)
		return false;
	writer__add(out, "%s%s", stem, insn->z.opcode == 0xde ? "p" : "");
	return true;
}

static bool has_vector_register(const struct insn *insn)
{
	for (int i = 0; i < insn->z.operand_count_visible; i++) {
		if (insn->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64,
					  insn->operands[i].reg.value) >= 128)
			return true;
	}
	return false;
}

/* What AT&T syntax adds to a mnemonic for the size of a lone memory operand, or NULL. */
static const char *size_suffix(const struct insn *insn)
{
	static const char *const integers[11] = { [1] = "b", [2] = "w", [4] = "l", [8] = "q" };
	static const char *const reals[11] = { [4] = "s", [8] = "l", [10] = "t" };
	static const char *const x87_integers[11] = { [2] = "s", [4] = "l", [8] = "ll" };
	const ZydisDecodedOperand *operand = &insn->operands[0];
	ZydisInstructionCategory category = insn->z.meta.category;
	size_t size = operand->size / 8;

	if (insn->z.operand_count_visible != 1 || operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
	    size >= ARRAY_SIZE(integers))
		return NULL;
	if (category == ZYDIS_CATEGORY_X87_ALU && operand->element_type == ZYDIS_ELEMENT_TYPE_INT)
		return x87_integers[size];
	if (category == ZYDIS_CATEGORY_X87_ALU)
		return reals[size];
	return category == ZYDIS_CATEGORY_BINARY || category == ZYDIS_CATEGORY_LOGICAL ||
			       category == ZYDIS_CATEGORY_WIDENOP
		       ? integers[size]
		       : NULL;
}

/* Writes the prefixes and the mnemonic, and returns the rest of `text`. */
static const char *add_mnemonic(struct writer *out, const struct insn *insn, enum syntax syntax,
				const char *text)
{
	const char *name = ZydisMnemonicGetString(insn->z.mnemonic);
	const char *word = strstr(text, name) ?: text, *suffix = size_suffix(insn);
	int length = (int)strcspn(word, " ");
	bool att = syntax == SYNTAX_ATT;

	writer__add(out, "%.*s", (int)(word - text), text);
	if (add_conditional(out, insn) ||
	    (att && (add_widening_move(out, insn) || add_sign_extension(out, insn) ||
		     add_reversed_x87(out, insn))))
		return word + length;
	/* Zydis would write movsdq and vmovupsz. */
	if (att && (suffix || (has_vector_register(insn) && !strstr(name, "cvt"))))
		writer__add(out, "%s%s", name, suffix ?: "");
	else
		writer__add(out, "%.*s", length, word);
	return word + length;
}

bool arch__format(struct code_bytes code, enum syntax syntax, char *text, size_t text_size)
{
	struct writer out = writer__over(text, text_size);
	char spaced[MAX_INSTRUCTION_TEXT], *end;
	ZydisFormatter formatter;
	const char *operands;
	struct insn insn;

	configure(&formatter, syntax);
	if (!insn__decode(&insn, code.bytes, code.size, code.bits, code.address))
		return false;
	/* Its register means nothing. */
	if (insn__is_padding(&insn))
		insn.z.operand_count_visible = MIN(insn.z.operand_count_visible, 1);
	if (ZYAN_FAILED(ZydisFormatterFormatInstruction(&formatter, &insn.z, insn.operands,
							insn.z.operand_count_visible, spaced,
							sizeof(spaced), code.address, NULL)))
		return false;
	end = spaced;
	for (const char *at = spaced; *at; at++) {
		if (*at != ' ' || end == spaced || end[-1] != ',')
			*end++ = *at;
	}
	*end = '\0';
	operands = add_mnemonic(&out, &insn, syntax, spaced);
	if (syntax == SYNTAX_ATT && *operands && !insn.z.raw.imm[0].is_relative &&
	    (insn__is_call(&insn) || insn__is_indirect_jump(&insn)))
		writer__add(&out, " *%s", operands + 1);
	else
		writer__add(&out, "%s", operands);
	return true;
}
