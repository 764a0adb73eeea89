#include "symbols/binary.h"

#include "arch/arch.h"
#include "base/file.h"
#include "base/table.h"
#include "base/text.h"
#include "base/units.h"
#include "symbols/binaries.h"
#include "symbols/go_search.h"

#define FEW_CODE_POINTERS 1024

Elf *binary__elf(struct binary *binary)
{
	return elf__open(binaries__descriptor(binary));
}

bool binary__has_same_build_id(const struct binary *binary)
{
	size_t size = binary->build_id ? strlen(binary->build_id) / 2 : 0;
	u8 bytes[MAX_BUILD_ID_BYTES];
	AUTO_FREE char *now =
		text__hex(bytes, file__read_at(binary->fd, binary->build_id_offset, bytes, size));

	return size && strcmp(now, binary->build_id) == 0;
}

static void read_build_id(struct binary *binary, Elf *elf, const GElf_Phdr *header)
{
	Elf_Data *notes = NULL;
	size_t at = 0;

	if (header->p_filesz <= MAX_NOTE_BYTES)
		notes = elf_getdata_rawchunk(elf, (s64)header->p_offset, header->p_filesz,
					     header->p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
	binary->build_id = elf__build_id_in(notes, &at);
	binary->build_id_offset = header->p_offset + at;
}

/* Go's linker derives it from its own id, if that is a real one, and puts it in no PT_NOTE. */
static void read_build_id_of_go(struct binary *binary, Elf *elf)
{
	GElf_Shdr section;

	if (binary->go_build_id && elf__section_named(elf, ".note.gnu.build-id", &section))
		read_build_id(
			binary, elf,
			&(GElf_Phdr){ .p_offset = section.sh_offset, .p_filesz = section.sh_size });
}

void binary__load_headers(struct binary *binary)
{
	AUTO_ELF Elf *elf = binary__elf(binary);
	GElf_Phdr program;
	GElf_Ehdr header;
	size_t count;

	binary->has_too_many_headers |= !elf && elf__has_too_many_headers(binary->fd);
	if (!elf || !gelf_getehdr(elf, &header) || elf_getphdrnum(elf, &count) != 0)
		return;
	binary->bits = arch__bits_of_machine(header.e_machine);
	binary->entry = header.e_entry;
	binary->is_program = header.e_type == ET_EXEC;
	binary->symtab_bytes = elf__symtab_bytes(elf);
	binary->has_dwarf = elf__has_dwarf(elf);
	for (int i = 0; i < (int)count && gelf_getphdr(elf, i, &program); i++) {
		if (program.p_type == PT_INTERP)
			binary->is_program = true;
		else if (program.p_type == PT_GNU_EH_FRAME)
			binary->frame_index_address = program.p_vaddr;
		else if (program.p_type == PT_NOTE && !binary->build_id)
			read_build_id(binary, elf, &program);
		else if (program.p_type == PT_LOAD && program.p_filesz <= program.p_memsz &&
			 program.p_vaddr + program.p_memsz > program.p_vaddr)
			vec_push(&binary->segments,
				 (struct segment){ program.p_vaddr, program.p_offset,
						   program.p_filesz, program.p_memsz,
						   program.p_flags & PF_X });
	}
	go_search__recognize(binary, elf);
	if (!binary->build_id)
		read_build_id_of_go(binary, elf);
}

/* It takes a pass over all relocations to find them. */
static bool keeps_code_pointers(const struct binary *binary)
{
	return binary->code_pointers.len <= FEW_CODE_POINTERS;
}

size_t binary__table_bytes(const struct binary *binary)
{
	const size_t usual_name = 48;

	return go_table__bytes(binary->go) +
	       binary->frame_index.len * (sizeof(struct frame_index_entry) + sizeof(u32)) +
	       binary->frame_pages.capacity * sizeof(s32) +
	       binary->frames.capacity * sizeof(struct frame_entry) +
	       binary->plt.len * (sizeof(struct plt_entry) + usual_name) +
	       binary->got.len * (sizeof(struct got_entry) + usual_name) +
	       (keeps_code_pointers(binary) ? 0 : binary->code_pointers.capacity * sizeof(u64));
}

void binary__drop_tables(struct binary *binary)
{
	vec_for_each(entry, &binary->plt)
		free(entry->name);
	vec_free(&binary->plt);
	vec_for_each(entry, &binary->got)
		free(entry->name);
	vec_free(&binary->got);
	vec_free(&binary->frame_index);
	vec_free(&binary->frame_pages);
	free(binary->frame_sizes);
	vec_free(&binary->frames);
	go_table__drop_cache(binary->go);
	if (!keeps_code_pointers(binary)) {
		vec_free(&binary->code_pointers);
		binary->has_code_pointers = false;
	}
	binary->frame_sizes = NULL;
	binary->unread_frames = 0;
	binary->has_frames = binary->has_plt = binary->has_got = false;
}

void binary__unload(struct binary *binary)
{
	builds__forget(binary);
	cleanup_fd(&binary->fd);
	binary__drop_tables(binary);
	vec_free(&binary->code_pointers);
	vec_free(&binary->segments);
	free(binary->build_id);
	free(binary->go);
	binary->fd = -1;
	binary->opened = false;
	memset(&binary->build_id, 0, sizeof(*binary) - offsetof(struct binary, build_id));
}

void binary__free(struct binary *binary)
{
	binary__unload(binary);
	free(binary->recorded_id);
	free(binary->fetched);
	free(binary->path);
	free(binary->name);
	free(binary);
}

const char *binary__build_id(const struct binary *binary)
{
	return binary->build_id ?: binary->recorded_id;
}

static u32 file_fingerprint(const struct binary *binary)
{
	u64 facts[] = { hash__text(binary->path), binary->inode, binary->tried,
			binary->opened ? (u64)binary->status.st_size : binary->generation,
			binary->opened ? clock__nanoseconds(binary->status.st_mtim)
				       : binary->device };

	return hash__bytes(facts, sizeof(facts));
}

u32 binary__fingerprint(const struct binary *binary)
{
	/* A stripped copy has the same id, and other variables. */
	u64 facts[] = { binary->go_build_id, binary->status.st_size };

	return binary->go_build_id ? (u32)hash__bytes(facts, sizeof(facts))
				   : file_fingerprint(binary);
}

bool binary__has_fingerprint(const struct binary *binary, u32 fingerprint)
{
	/* Older stores have the file's for Go too. */
	return fingerprint == binary__fingerprint(binary) ||
	       fingerprint == file_fingerprint(binary);
}

bool binary__has_code(const struct binary *binary)
{
	vec_for_each(segment, &binary->segments) {
		if (segment->executable && segment->file_size == segment->memory_size)
			return true;
	}
	return false;
}

const struct segment *binary__segment_at(const struct binary *binary, u64 address)
{
	vec_for_each(segment, &binary->segments) {
		if (address - segment->address < segment->memory_size)
			return segment;
	}
	return NULL;
}

bool binary__code_address(const struct binary *binary, u64 offset, u64 *address)
{
	vec_for_each(segment, &binary->segments) {
		if (segment->executable && offset - segment->offset < segment->file_size) {
			*address = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}

size_t binary__read(struct binary *binary, u64 address, void *buffer, size_t size)
{
	const struct segment *segment = binary__segment_at(binary, address);
	u64 within = segment ? address - segment->address : 0;

	if (!segment || within >= segment->file_size)
		return 0;
	return file__read_at(binaries__descriptor(binary), segment->offset + within, buffer,
			     MIN(size, segment->file_size - within));
}
