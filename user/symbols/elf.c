#include "symbols/elf.h"

#include "base/file.h"
#include "base/text.h"

/* A count that does not fit the file's header is the size of the first section. */
#define COUNT_SECTIONS(fd, file, section_type)                                      \
	({                                                                          \
		section_type first_ = {};                                           \
                                                                                    \
		if (!(file).e_shnum && (file).e_shoff)                              \
			file__read_at(fd, (file).e_shoff, &first_, sizeof(first_)); \
		(file).e_shnum ?: (u64)first_.sh_size;                              \
	})

bool elf__has_too_many_headers(int fd)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header = {};
	const u8 *identity = header.wide.e_ident;
	bool is_narrow;

	file__read_at(fd, 0, &header, sizeof(header));
	if (memcmp(identity, ELFMAG, SELFMAG) != 0)
		return false;
	is_narrow = identity[EI_CLASS] == ELFCLASS32;
	/* These counts would be misread here. No such file has code that could be sampled. */
	if (identity[EI_DATA] != ELFDATA2LSB)
		return is_narrow ? !header.narrow.e_shnum && header.narrow.e_shoff
				 : !header.wide.e_shnum && header.wide.e_shoff;
	if (is_narrow)
		return header.narrow.e_phnum > MAX_PROGRAM_HEADERS ||
		       COUNT_SECTIONS(fd, header.narrow, Elf32_Shdr) > MAX_SECTIONS;
	return header.wide.e_phnum > MAX_PROGRAM_HEADERS ||
	       COUNT_SECTIONS(fd, header.wide, Elf64_Shdr) > MAX_SECTIONS;
}

Elf *elf__open(int fd)
{
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = fd >= 0 && !elf__has_too_many_headers(fd) ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
	if (elf && elf_kind(elf) == ELF_K_ELF)
		return elf;
	elf_end(elf);
	return NULL;
}

Elf_Scn *elf__next_section(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
	section = elf_nextscn(elf, section);
	return section && gelf_getshdr(section, header) ? section : NULL;
}

Elf_Scn *elf__section_named(Elf *elf, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names;

	if (elf_getshdrstrndx(elf, &names) != 0 || !elf__section_data(elf_getscn(elf, names)))
		return NULL;
	while ((section = elf__next_section(elf, section, header))) {
		const char *its_name = elf_strptr(elf, names, header->sh_name);

		if (its_name && strcmp(its_name, name) == 0)
			break;
	}
	return section;
}

Elf_Data *elf__section_data(Elf_Scn *section)
{
	GElf_Shdr header;
	Elf_Data *data;

	if (!section || !gelf_getshdr(section, &header) || header.sh_size > MAX_SECTION_BYTES ||
	    (header.sh_flags & SHF_COMPRESSED))
		return NULL;
	data = elf_getdata(section, NULL);
	return data && data->d_buf ? data : NULL;
}

u64 elf__symtab_bytes(Elf *elf)
{
	GElf_Shdr header;

	return elf__section_named(elf, ".symtab", &header) && header.sh_type == SHT_SYMTAB
		       ? header.sh_size
		       : 0;
}

bool elf__has_dwarf(Elf *elf)
{
	GElf_Shdr header;

	return (elf__section_named(elf, ".debug_info", &header) ||
		elf__section_named(elf, ".zdebug_info", &header)) &&
	       header.sh_type != SHT_NOBITS;
}

char *elf__build_id_in(Elf_Data *notes, size_t *at)
{
	GElf_Nhdr note;
	size_t name;

	for (size_t next = 0; notes && (next = gelf_getnote(notes, next, &note, &name, at));) {
		const u8 *bytes = notes->d_buf;

		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
		    memcmp(bytes + name, "GNU", 4) == 0 && note.n_descsz - 1 < MAX_BUILD_ID_BYTES)
			return text__hex(bytes + *at, note.n_descsz);
	}
	return NULL;
}

char *elf__build_id(Elf *elf)
{
	int notes_left = 32;
	GElf_Shdr header;
	char *id = NULL;
	size_t at;

	for (Elf_Scn *section = NULL;
	     !id && (section = elf__next_section(elf, section, &header));) {
		if (header.sh_type == SHT_NOTE && header.sh_size <= MAX_NOTE_BYTES &&
		    notes_left-- > 0)
			id = elf__build_id_in(elf__section_data(section), &at);
	}
	return id;
}
