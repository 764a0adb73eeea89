/* Guarded use of libelf, on files whose owner may be hostile. */
#pragma once

#include <gelf.h>

#include "base/base.h"

#define MAX_SECTION_BYTES (512 << 20)
/* For each section, libelf takes about 300 bytes as soon as it opens a file. */
#define MAX_SECTIONS 262144
#define MAX_PROGRAM_HEADERS 1024
#define MAX_NOTE_BYTES (64 << 10)
#define MAX_BUILD_ID_BYTES 64

/* Whether it is an ELF file that is past MAX_SECTIONS or MAX_PROGRAM_HEADERS. */
bool elf__has_too_many_headers(int fd);
/* A handle that reads with pread, or NULL. Use it with AUTO_ELF: ending it frees the sections. */
Elf *elf__open(int fd);
#define AUTO_ELF CLEANUP(cleanup_elf)

static inline void cleanup_elf(Elf **elf)
{
	elf_end(*elf);
}

/* The section after `section` (NULL: the first) with its header, or NULL at the end. */
Elf_Scn *elf__next_section(Elf *elf, Elf_Scn *section, GElf_Shdr *header);
/* The first section of this name, or NULL. */
Elf_Scn *elf__section_named(Elf *elf, const char *name, GElf_Shdr *header);
/* A section's contents, or NULL if it has none or they are past the size limit. */
Elf_Data *elf__section_data(Elf_Scn *section);
/* The size of its .symtab; 0 if it has none. */
u64 elf__symtab_bytes(Elf *elf);
/* Whether it has DWARF of its own. */
bool elf__has_dwarf(Elf *elf);

/* A new string with the build id among some notes, or NULL. `at` gets its offset in them. */
char *elf__build_id_in(Elf_Data *notes, size_t *at);
/* The same from its sections, for a debug file, whose program headers may point at nothing. */
char *elf__build_id(Elf *elf);
