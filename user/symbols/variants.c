#include "symbols/variants.h"

#include "base/file.h"
#include "sample.h"

/* Of larger string tables, only the size and this much of the end are compared. */
#define MAX_HASHED_BYTES (64 << 10)

static u64 hash_names(const struct binary *binary)
{
	size_t size = MIN(binary->origin.names_size, MAX_HASHED_BYTES);
	AUTO_FREE u8 *bytes = alloc__zeroed(size + 1, 1);

	file__read_at(binary->fd, binary->origin.names_end - size, bytes, size);
	return hash__mix(hash__bytes(bytes, size), binary->origin.names_size);
}

void variants__number(struct binary *binary)
{
	AUTO_ELF Elf *elf = binary->build_id && binary->symtab_bytes && !binary->has_dwarf
				    ? binary__elf(binary)
				    : NULL;
	struct inode_key key = { .inode = UINT64_MAX };
	struct inode_entry *first;
	GElf_Shdr names;

	if (!elf || !elf__section_named(elf, ".strtab", &names))
		return;
	binary->origin.names_end = names.sh_offset + names.sh_size;
	binary->origin.names_size = names.sh_size;
	binary->origin.names_hash = hash_names(binary);
	key.path_hash = hash__text(binary->build_id);
	first = table__intern(&binary->owner->by_inode, &key);
	first->binary = first->binary ?: binary;
	/* The first may be in a store that outlasts it. */
	if (binary->owner->continuous ||
	    first->binary->origin.names_hash != binary->origin.names_hash)
		binary->successions = (u32)binary->origin.names_hash ?: 1;
}

bool variants__has_same_names(const struct binary *binary)
{
	return !binary->origin.names_size || hash_names(binary) == binary->origin.names_hash;
}
