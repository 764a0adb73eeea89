/* Instructions as text, spelled as nearly like objdump's as Zydis allows. */
#include "arch/x86_insn.h"
#include "base/text.h"

static void configure(ZydisFormatter *formatter)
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

	ZydisFormatterInit(formatter, ZYDIS_FORMATTER_STYLE_ATT);
	array_for_each(setting, properties)
		ZydisFormatterSetProperty(formatter, setting->property, setting->value);
}

/* Zydis keeps Intel's names for the widening moves. Returns how much of `text` it replaced. */
static size_t add_widening_move(struct writer *out, const struct insn *insn, const char *text)
{
	static const char letters[] = { [1] = 'b', [2] = 'w', [4] = 'l', [8] = 'q' };
	ZydisMnemonic mnemonic = insn->z.mnemonic;

	if (mnemonic != ZYDIS_MNEMONIC_MOVZX && mnemonic != ZYDIS_MNEMONIC_MOVSX &&
	    mnemonic != ZYDIS_MNEMONIC_MOVSXD)
		return 0;
	writer__add(out, "mov%c%c%c", mnemonic == ZYDIS_MNEMONIC_MOVZX ? 'z' : 's',
		    letters[insn->operands[1].size / 8], letters[insn->operands[0].size / 8]);
	return strcspn(text, " ");
}

bool arch__format(const u8 *bytes, size_t size, int bits, u64 address, char *text, size_t text_size)
{
	struct writer out = writer__over(text, text_size);
	ZydisFormatter formatter;
	struct insn insn;
	char spaced[256];

	configure(&formatter);
	if (!insn__decode(&insn, bytes, size, bits, address) ||
	    ZYAN_FAILED(ZydisFormatterFormatInstruction(&formatter, &insn.z, insn.operands,
							insn.z.operand_count_visible, spaced,
							sizeof(spaced), address, NULL)))
		return false;
	for (const char *at = spaced + add_widening_move(&out, &insn, spaced); *at; at++) {
		if (*at != ' ' || at == spaced || at[-1] != ',')
			writer__add(&out, "%c", *at);
	}
	return true;
}
