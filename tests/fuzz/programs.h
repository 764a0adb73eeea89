/* For the targets whose input is an ELF file. */
#pragma once

#include "fuzz.h"
#include "in_place.h"
#include "symbols/held.h"

/* It has no root, so no path in it leads anywhere. */
static inline struct binary *open_program(struct binaries *binaries, const u8 *data, size_t size)
{
	struct binary *binary;

	binaries__init(binaries, 16);
	binary = binaries__add(binaries, &(struct inode_entry){}, "/input");
	held__adopt(binary, fuzz__memory_file(data, size));
	return binary;
}

/* Adds up to `most` addresses, spread evenly over a range. */
static inline void add_addresses(vec_u64 *addresses, u64 start, u64 size, u64 most)
{
	for (u64 i = 0; i < MIN(size, most); i++)
		vec_push(addresses, start + i * MAX(size / most, 1));
}

/* Adds some addresses from each of the first sections that have all these flags. */
static inline void add_sections(vec_u64 *addresses, struct binary *binary, u64 flags, u64 most)
{
	AUTO_ELF Elf *elf = binary__elf(binary);
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	for (int left = 8; elf && left && (section = elf__next_section(elf, section, &header));) {
		if ((header.sh_flags & flags) != flags)
			continue;
		add_addresses(addresses, header.sh_addr, header.sh_size, most);
		left--;
	}
}
