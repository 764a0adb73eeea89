#include "symbols/frames.h"

#include <dwarf.h>

#include "base/cursor.h"
#include "symbols/binaries.h"
#include "symbols/cfi_entry.h"

#define INDEX_HEADER_BYTES 12
/* A continuous run leaves an index with more entries in its file. */
#define MAX_HELD_ENTRIES 16384
#define PAGE_ENTRIES 128

static void load_all_frames(struct binary *binary)
{
	AUTO_ELF Elf *elf = binary__elf(binary);
	GElf_Shdr header;
	Elf_Data *data =
		elf ? elf__section_data(elf__section_named(elf, ".eh_frame", &header)) : NULL;

	if (data)
		cfi_section__list(
			&(struct cfi_section){ .bytes = data->d_buf,
					       .size = data->d_size,
					       .address = header.sh_addr,
					       .word = gelf_getclass(elf) == ELFCLASS32 ? 4 : 8 },
			&binary->frames);
}

/* Reads an indexed entry, if its addresses are in the encoding that compilers use. */
static bool read_indexed(struct binary *binary, const struct frame_index_entry *entry,
			 struct range *bounds)
{
	/* They follow the entry's length and its pointer to the CIE. */
	u64 address = binary->frame_index_address + entry->frame + 8;
	u8 bytes[8];
	struct cursor fields =
		cursor__over(bytes, binary__read(binary, address, bytes, sizeof(bytes)));

	bounds->start = address + cursor__signed(&fields, 4);
	bounds->end = bounds->start + cursor__unsigned(&fields, 4);
	return !fields.failed && bounds->start == binary->frame_index_address + entry->function;
}

static void read_entries(struct binary *binary, u64 first, size_t count)
{
	const size_t size = sizeof(struct frame_index_entry);
	u64 address = binary->frame_index_address + INDEX_HEADER_BYTES + first * size;

	vec_reserve(&binary->frame_index, count);
	binary->frame_index.len =
		binary__read(binary, address, binary->frame_index.items, count * size) / size;
	free(binary->frame_sizes);
	binary->frame_sizes = NULL;
}

/* Keeps only where each page of the index begins. */
static void list_pages(struct binary *binary, u64 count)
{
	for (u64 first = 0; first < count; first += MAX_HELD_ENTRIES) {
		read_entries(binary, first, MIN(MAX_HELD_ENTRIES, count - first));
		for (size_t i = 0; i < binary->frame_index.len; i += PAGE_ENTRIES)
			vec_push(&binary->frame_pages, binary->frame_index.items[i].function);
	}
	vec_free(&binary->frame_index);
	binary->unread_frames = binary->frame_pages.len ? count : 0;
}

/* The linker's sorted index spares us all of .eh_frame, which is megabytes in a large program. */
static bool load_index(struct binary *binary)
{
	const u8 usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
			     DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	const struct segment *segment = binary__segment_at(binary, binary->frame_index_address);
	u64 address = binary->frame_index_address, count;
	u8 bytes[INDEX_HEADER_BYTES];
	struct cursor header =
		cursor__over(bytes, binary__read(binary, address, bytes, sizeof(bytes)));
	const u8 *encodings = cursor__take(&header, sizeof(usual) + 4);
	struct range first;

	count = cursor__unsigned(&header, 4);
	if (!segment || header.failed || memcmp(encodings, usual, sizeof(usual)) != 0 ||
	    count > MIN(segment->file_size, MAX_SECTION_BYTES) / sizeof(struct frame_index_entry))
		return false;
	if (binary->owner->continuous && count > MAX_HELD_ENTRIES) {
		list_pages(binary, count);
		count = PAGE_ENTRIES;
	}
	read_entries(binary, 0, count);
	if (binary->frame_index.len && read_indexed(binary, binary->frame_index.items, &first))
		return true;
	vec_free(&binary->frame_index);
	vec_free(&binary->frame_pages);
	binary->unread_frames = 0;
	return false;
}

/* Makes the page of a large index that bears on an address stand for all of it. */
static void page_in(struct binary *binary, u64 address)
{
	u64 base = binary->frame_index_address;
	size_t page = MAX(vec_partition(&binary->frame_pages, base + *it <= address), 1) - 1;
	typeof(binary->frame_index) *held = &binary->frame_index;

	if (held->len && held->items[0].function == binary->frame_pages.items[page])
		return;
	read_entries(binary, page * PAGE_ENTRIES,
		     MIN(PAGE_ENTRIES, binary->unread_frames - page * PAGE_ENTRIES));
}

/* How many entries of the index start at or before an address. */
static size_t indexed_up_to(struct binary *binary, u64 address)
{
	if (!binary->has_frames && !load_index(binary))
		load_all_frames(binary);
	binary->has_frames = true;
	if (binary->unread_frames)
		page_in(binary, address);
	return vec_partition(&binary->frame_index,
			     binary->frame_index_address + it->function <= address);
}

bool frames__is_start(struct binary *binary, u64 address)
{
	size_t next = indexed_up_to(binary, address);

	return next && binary->frame_index_address + binary->frame_index.items[next - 1].function ==
			       address;
}

static bool indexed_bounds(struct binary *binary, size_t index, struct range *bounds)
{
	const struct frame_index_entry *entry = &binary->frame_index.items[index];

	if (!binary->frame_sizes)
		binary->frame_sizes = alloc__zeroed(binary->frame_index.len, sizeof(u32));
	if (!binary->frame_sizes[index] && read_indexed(binary, entry, bounds))
		binary->frame_sizes[index] = bounds->end - bounds->start;
	bounds->start = binary->frame_index_address + entry->function;
	bounds->end = bounds->start + binary->frame_sizes[index];
	return binary->frame_sizes[index] != 0;
}

bool frames__find(struct binary *binary, u64 address, struct range *bounds)
{
	size_t next = indexed_up_to(binary, address);

	if (next)
		return indexed_bounds(binary, next - 1, bounds) && range__has(*bounds, address);
	next = vec_partition(&binary->frames, it->code.start <= address);
	if (next)
		*bounds = binary->frames.items[next - 1].code;
	return next && address < bounds->end;
}

bool frames__entry(struct binary *binary, u64 address, u64 *entry)
{
	size_t next = indexed_up_to(binary, address);

	if (next) {
		*entry = binary->frame_index_address + binary->frame_index.items[next - 1].frame;
		return true;
	}
	next = vec_partition(&binary->frames, it->code.start <= address);
	if (next)
		*entry = binary->frames.items[next - 1].at;
	return next;
}
