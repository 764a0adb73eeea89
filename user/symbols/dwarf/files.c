#include "symbols/dwarf/files.h"

#include <dwarf.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <zstd.h>

#include "base/file.h"

/* The descriptor that libdw gets from every open(). */
#define OFFERED 0
#define MAX_REFERENCES 16
#define BASE_MEMORY (1ULL << 30)
#define MEMORY_PER_FILE_BYTE 24
#define COMPRESSED_WITH_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack */

/* libdw 0.188 looks for DWARF 5's references to a shared file in the referring one. */
static bool follow(Dwarf_Attribute *reference, Dwarf_Die *target)
{
	Dwarf *shared;
	u64 offset = 0;

	if (reference->form != DW_FORM_ref_sup4 && reference->form != DW_FORM_ref_sup8)
		return dwarf_formref_die(reference, target);
	memcpy(&offset, reference->valp, reference->form == DW_FORM_ref_sup4 ? 4 : 8);
	shared = dwarf_getalt(dwarf_cu_getdwarf(reference->cu));
	return shared && dwarf_offdie(shared, offset, target);
}

Dwarf_Attribute *die__attribute(Dwarf_Die *die, unsigned name, Dwarf_Attribute *attribute)
{
	Dwarf_Die at = *die;

	for (int step = 0; step < MAX_REFERENCES; step++) {
		if (dwarf_attr(&at, name, attribute))
			return attribute;
		if (!(dwarf_attr(&at, DW_AT_abstract_origin, attribute) ||
		      dwarf_attr(&at, DW_AT_specification, attribute)) ||
		    !follow(attribute, &at))
			break;
	}
	return NULL;
}

bool die__follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
	Dwarf_Attribute attribute;

	return die__attribute(die, name, &attribute) && follow(&attribute, target);
}

const char *die__string(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	const char *text = dwarf_formstring(die__attribute(die, name, &attribute));

	return text && *text ? text : NULL;
}

const char *die__linkage_name(Dwarf_Die *die)
{
	return die__string(die, DW_AT_linkage_name) ?: die__string(die, DW_AT_name);
}

u64 die__number(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? number : 0;
}

/* Takes the descriptor; -1 offers an empty file. */
static void offer(int fd)
{
	fd = fd >= 0 ? fd : open("/dev/null", O_RDONLY | O_CLOEXEC);
	if (fd != OFFERED) {
		dup2(fd, OFFERED);
		close(fd);
	}
}

/* A few bytes of a compressed section can stand for gigabytes. */
static void limit_memory(u64 file_size)
{
	u64 half_of_all = (u64)sysconf(_SC_PHYS_PAGES) * PAGE_BYTES / 2, pages = 0;
	AUTO_CLOSE int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
	struct rlimit limit;
	char line[256] = "", *at = line;

	file__write_all(score, (const u8 *)"1000", 4);
	/* The sixth number is what the limit counts. */
	file__line(line, sizeof(line), "/proc/self/statm");
	for (int i = 0; i < 6; i++)
		pages = strtoull(at, &at, 10);
	if (!pages || getrlimit(RLIMIT_DATA, &limit) != 0)
		return;
	limit.rlim_cur =
		MIN(limit.rlim_cur,
		    pages * PAGE_BYTES + file_size +
			    MIN(half_of_all, BASE_MEMORY + MEMORY_PER_FILE_BYTE * file_size));
	setrlimit(RLIMIT_DATA, &limit);
}

/*
 * libdw has no call that gives it a .dwo file. But its open() lacks O_CLOEXEC, which all of ours
 * have, and a filter that fails a call with error 0 makes it return 0: the offered descriptor.
 */
bool dwarf_files__confine(u64 file_size)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 2),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_CLOEXEC, 4, 3),
		/* It stays open, so that nothing else gets its number. */
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_close, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OFFERED, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | OFFERED),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { ARRAY_SIZE(steps), steps };

	limit_memory(file_size);
	offer(-1);
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

/* libelf knows zlib, but zstd only from 0.189 on. */
static void unpack_zstd(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
	size_t prefix = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Chdr packing;
	void *bytes;

	if (!data || data->d_size < prefix || !gelf_getchdr(section, &packing) ||
	    packing.ch_type != COMPRESSED_WITH_ZSTD)
		return;
	bytes = packing.ch_size <= UINT32_MAX ? malloc(packing.ch_size) : NULL;
	if (!bytes || ZSTD_decompress(bytes, packing.ch_size, (const u8 *)data->d_buf + prefix,
				      data->d_size - prefix) != packing.ch_size) {
		free(bytes);
		return;
	}
	data->d_buf = bytes;
	data->d_size = header->sh_size = packing.ch_size;
	data->d_type = ELF_T_BYTE;
	header->sh_flags &= ~(u64)SHF_COMPRESSED;
	gelf_update_shdr(section, header);
}

static Dwarf *open_one(int fd)
{
	GElf_Shdr header;
	Elf *elf;

	if (fd < 0)
		return NULL;
	offer(dup(fd));
	elf = elf_begin(OFFERED, ELF_C_READ_MMAP_PRIVATE, NULL);
	/* libdw asks for no .dwo file unless this descriptor has a path that it can follow. */
	offer(-1);
	for (Elf_Scn *section = NULL;
	     elf && (section = elf__next_section(elf, section, &header));) {
		if (header.sh_flags & SHF_COMPRESSED)
			unpack_zstd(elf, section, &header);
	}
	return elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
}

Dwarf *dwarf_files__open(int fd, int shared_fd)
{
	Dwarf *dwarf = open_one(fd), *shared = open_one(shared_fd);

	if (dwarf && shared)
		dwarf_setalt(dwarf, shared);
	return dwarf;
}

static bool has_unit(int fd, void *wanted)
{
	Dwarf *dwarf = dwarf_begin(fd, DWARF_C_READ);
	Dwarf_CU *unit = NULL;
	bool found = false;
	u8 type;
	u64 id;

	while (dwarf && !found && dwarf_get_units(dwarf, unit, &unit, NULL, &type, NULL, NULL) == 0)
		found = type == DW_UT_split_compile &&
			dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL) == 0 &&
			id == *(const u64 *)wanted;
	dwarf_end(dwarf);
	return found;
}

bool dwarf_files__split_unit(const struct binary *binary, Dwarf_Die *skeleton, Dwarf_Die *split)
{
	const char *name =
		die__string(skeleton, DW_AT_dwo_name) ?: die__string(skeleton, DW_AT_GNU_dwo_name);
	bool found;
	u64 id;

	if (!name || dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) != 0)
		return false;
	offer(debug_files__open_split(binary, die__string(skeleton, DW_AT_comp_dir), name, has_unit,
				      &id));
	found = dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, split, NULL, NULL, NULL) == 0 &&
		split->cu;
	offer(-1);
	return found;
}

bool tag__is_record(int tag)
{
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}
