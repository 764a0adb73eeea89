#include "symbols/cfi_entry.h"

#include <dwarf.h>

/* libdw allocates for each column up to the highest, and again for each remembered state. */
#define MAX_COLUMN 127
#define MAX_REMEMBERED 64
#define MAX_EXPRESSION_BYTES 256
/* Every FDE can have its CIE read anew, so that must take a fixed time. */
#define MAX_AUGMENTATION_LETTERS 16
#define MAX_LISTED_ENTRIES (1 << 20)

static u64 read_leb(struct cursor *cursor, bool is_signed)
{
	u64 value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		u64 byte = cursor__unsigned(cursor, 1);

		value |= (byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return is_signed && byte & 0x40 ? value | ~0x7fULL << shift : value;
	}
	cursor->failed = true;
	return 0;
}

/* Reads a number in one of the fixed-size pointer encodings, which are all that linkers write. */
static u64 read_encoded(struct cursor *cursor, u8 encoding, size_t word)
{
	u8 format = encoding & 7;
	size_t size = format == DW_EH_PE_absptr ? word : 1U << (format - 1);

	if (format == DW_EH_PE_uleb128 || format > DW_EH_PE_udata8) {
		cursor->failed = true;
		return 0;
	}
	return encoding & DW_EH_PE_signed ? (u64)cursor__signed(cursor, size)
					  : cursor__unsigned(cursor, size);
}

static struct cursor bytes_at(const struct cfi_section *section, u64 at, size_t size,
			      vec_u8 *buffer)
{
	struct cursor all = cursor__over(section->bytes, section->size);

	if (!section->bytes) {
		vec_reserve(buffer, size);
		all = cursor__over(buffer->items,
				   binary__read(section->file, at, buffer->items, size));
	} else {
		cursor__take(&all, at - section->address);
	}
	all.failed |= all.left < size;
	all.left = MIN(all.left, size);
	return all;
}

/* What follows an entry's length. The 64-bit format, which no compiler uses here, is too long. */
static struct cursor body_at(const struct cfi_section *section, u64 at, vec_u8 *buffer)
{
	struct cursor head = bytes_at(section, at, 4, buffer);
	u64 length = cursor__unsigned(&head, 4);

	head.failed = true;
	return length && length <= MAX_CFI_ENTRY_BYTES ? bytes_at(section, at + 4, length, buffer)
						       : head;
}

static u64 cie_mark(const struct cfi_section *section)
{
	return section->is_debug ? UINT32_MAX : 0;
}

static bool read_augmentation(struct cfi_entry *entry, const char *letters, struct cursor *body,
			      size_t word)
{
	struct cursor data;

	entry->encoding = DW_EH_PE_absptr;
	entry->has_augmentation = *letters == 'z';
	if (!entry->has_augmentation)
		return !*letters;
	data = cursor__over(NULL, read_leb(body, false));
	data.at = cursor__take(body, data.left);
	data.failed = body->failed;
	for (; *letters; letters++) {
		u8 encoding = strchr("RPL", *letters) ? cursor__unsigned(&data, 1) : 0;

		if (*letters == 'R') {
			entry->encoding = encoding;
			break;
		}
		if (*letters == 'P')
			read_encoded(&data, encoding, word);
	}
	return !data.failed;
}

static bool read_cie(struct cfi_entry *entry, const struct cfi_section *section, u64 at)
{
	struct cursor body = body_at(section, at, &entry->buffers[1]);
	u64 mark = cursor__unsigned(&body, 4), version = cursor__unsigned(&body, 1);
	const char *letters;

	entry->cie = 0;
	if (body.failed || mark != cie_mark(section) ||
	    !memchr(body.at, '\0', MIN(body.left, MAX_AUGMENTATION_LETTERS + 1)))
		return false;
	letters = cursor__string(&body);
	if (version >= 4)
		cursor__take(&body, 2);
	entry->code_factor = read_leb(&body, false);
	entry->data_factor = (s64)read_leb(&body, true);
	entry->return_column = version == 1 ? cursor__unsigned(&body, 1) : read_leb(&body, false);
	if (!read_augmentation(entry, letters, &body, section->word) || body.failed)
		return false;
	entry->first_steps = body;
	entry->cie = at + 1;
	return true;
}

bool cfi_entry__read(struct cfi_entry *entry, const struct cfi_section *section, u64 at)
{
	struct cursor body = body_at(section, at, &entry->buffers[0]);
	u64 pointer = cursor__unsigned(&body, 4);
	u64 cie = section->is_debug ? pointer : at + 4 - pointer;

	if (body.failed || pointer == cie_mark(section) || cie == UINT64_MAX ||
	    (entry->cie != cie + 1 && !read_cie(entry, section, cie)))
		return false;
	entry->code.start = read_encoded(&body, entry->encoding, section->word);
	if ((entry->encoding & 0xf0) == DW_EH_PE_pcrel)
		entry->code.start += at + 8;
	else if (entry->encoding & 0xf0)
		return false;
	entry->code.end = entry->code.start + read_encoded(&body, entry->encoding, section->word);
	if (entry->has_augmentation)
		cursor__take(&body, read_leb(&body, false));
	entry->steps = body;
	return !body.failed && entry->code.end > entry->code.start;
}

void cfi_entry__free(struct cfi_entry *entry)
{
	array_for_each(buffer, entry->buffers)
		vec_free(buffer);
}

/* A column, a number, a block, or so many bytes. DW_CFA_set_loc, which nothing emits, is absent. */
static const char *const operand_kinds[DW_CFA_advance_loc] = {
	[DW_CFA_nop] = "",
	[DW_CFA_advance_loc1] = "1",
	[DW_CFA_advance_loc2] = "2",
	[DW_CFA_advance_loc4] = "4",
	[DW_CFA_offset_extended] = "cn",
	[DW_CFA_restore_extended] = "c",
	[DW_CFA_undefined] = "c",
	[DW_CFA_same_value] = "c",
	[DW_CFA_register] = "cc",
	[DW_CFA_remember_state] = "",
	[DW_CFA_restore_state] = "",
	[DW_CFA_def_cfa] = "cn",
	[DW_CFA_def_cfa_register] = "c",
	[DW_CFA_def_cfa_offset] = "n",
	[DW_CFA_def_cfa_expression] = "b",
	[DW_CFA_expression] = "cb",
	[DW_CFA_offset_extended_sf] = "cn",
	[DW_CFA_def_cfa_sf] = "cn",
	[DW_CFA_def_cfa_offset_sf] = "n",
	[DW_CFA_val_offset] = "cn",
	[DW_CFA_val_offset_sf] = "cn",
	[DW_CFA_val_expression] = "cb",
	[DW_CFA_GNU_args_size] = "n",
	[DW_CFA_GNU_negative_offset_extended] = "cn",
};

static void skip_operand(struct cursor *steps, char kind)
{
	u64 number = kind >= 'a' ? read_leb(steps, false) : (u64)(kind - '0');

	if (kind == 'c')
		steps->failed |= number > MAX_COLUMN;
	else if (kind != 'n')
		steps->failed |= number > MAX_EXPRESSION_BYTES || !cursor__take(steps, number);
}

static bool are_sound(struct cursor steps, bool is_cie)
{
	for (unsigned remembered = 0; steps.left && !steps.failed;) {
		u8 code = cursor__unsigned(&steps, 1), high = code & 0xc0;
		const char *operands = high == DW_CFA_offset ? "n"
				       : high		     ? ""
							     : operand_kinds[code];

		remembered += (code == DW_CFA_remember_state) - (code == DW_CFA_restore_state);
		if (!operands || remembered > (is_cie ? 0 : MAX_REMEMBERED))
			return false;
		/* A CIE has no earlier state to go back to, and no code to advance in. */
		if (is_cie && (high == DW_CFA_restore || code == DW_CFA_restore_extended ||
			       high == DW_CFA_advance_loc || (*operands && *operands < 'a')))
			return false;
		for (; *operands; operands++)
			skip_operand(&steps, *operands);
	}
	return !steps.failed;
}

bool cfi_entry__is_sound(const struct cfi_entry *entry)
{
	return entry->return_column <= MAX_COLUMN && are_sound(entry->first_steps, true) &&
	       are_sound(entry->steps, false);
}

void cfi_section__list(const struct cfi_section *section, vec_frame_entry *entries)
{
	CLEANUP(cfi_entry__free) struct cfi_entry entry = {};
	struct cursor rest = cursor__over(section->bytes, section->size);

	while (section->bytes && rest.left && !rest.failed && entries->len < MAX_LISTED_ENTRIES) {
		u64 at = section->address + section->size - rest.left;

		/* A linker leaves the entries of functions that it has dropped at address 0. */
		if (cfi_entry__read(&entry, section, at) && entry.code.start)
			vec_push(entries, (struct frame_entry){ entry.code, at });
		cursor__take(&rest, cursor__unsigned(&rest, 4));
	}
	/* An entry starts with its start. */
	vec_sort(entries, compare_u64);
}
