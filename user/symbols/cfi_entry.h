/* The entries of .eh_frame and .debug_frame, read with care and taken apart. */
#pragma once

#include "base/cursor.h"
#include "symbols/binary.h"

#define MAX_CFI_ENTRY_BYTES (256 << 10)

struct cfi_section {
	struct binary *file; /* to read entries from, unless `bytes` has the whole section */
	const u8 *bytes;
	size_t size;
	u64 address; /* of `bytes`; 0 for .debug_frame */
	u8 word;     /* the size of a pointer */
	bool is_debug;
};

/* An FDE with its CIE. */
struct cfi_entry {
	struct range code;
	u64 code_factor;
	s64 data_factor;
	u64 return_column;
	struct cursor first_steps; /* the CIE's instructions */
	struct cursor steps;

	u64 cie; /* where the one that has been read is, plus 1 */
	u8 encoding;
	bool has_augmentation;
	vec_u8 buffers[2];
};

/* Reads the FDE at an address. `entry` starts as zeros, and can be used again for one section. */
bool cfi_entry__read(struct cfi_entry *entry, const struct cfi_section *section, u64 at);
void cfi_entry__free(struct cfi_entry *entry);
/* Whether its instructions are all known, and would take little memory to run. */
bool cfi_entry__is_sound(const struct cfi_entry *entry);

/* Lists the FDEs of a section that has its `bytes`, in the order of their code. */
void cfi_section__list(const struct cfi_section *section, vec_frame_entry *entries);
