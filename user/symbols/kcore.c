#include "symbols/kcore.h"

#include "base/file.h"

/* libelf would try to read or map a file of 128 TiB. */
static void read_segments(struct kcore *kcore)
{
	Elf64_Ehdr file;
	Elf64_Phdr header;

	if (file__read_at(kcore->fd, 0, &file, sizeof(file)) != sizeof(file) ||
	    memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 || file.e_machine != EM_X86_64)
		return;
	for (u64 i = 0; i < file.e_phnum; i++) {
		if (file__read_at(kcore->fd, file.e_phoff + i * file.e_phentsize, &header,
				  sizeof(header)) == sizeof(header) &&
		    header.p_type == PT_LOAD)
			vec_push(&kcore->segments,
				 (struct segment){ .address = header.p_vaddr,
						   .offset = header.p_offset,
						   .file_size = header.p_filesz });
	}
}

bool kcore__available(struct kcore *kcore)
{
	if (!kcore->tried) {
		kcore->tried = true;
		kcore->fd = file__reopen_regular(file__handle("/proc/kcore"));
		read_segments(kcore);
	}
	return kcore->segments.len;
}

bool kcore__read(struct kcore *kcore, u64 address, void *buffer, size_t size)
{
	if (!kcore__available(kcore))
		return false;
	vec_for_each(segment, &kcore->segments) {
		u64 within = address - segment->address;

		if (within < segment->file_size && size <= segment->file_size - within)
			return file__read_at(kcore->fd, segment->offset + within, buffer, size) ==
			       size;
	}
	return false;
}

void kcore__free(struct kcore *kcore)
{
	if (kcore->tried)
		cleanup_fd(&kcore->fd);
	vec_free(&kcore->segments);
}
