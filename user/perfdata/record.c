#include "perfdata/record.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "perfdata/format.h"

#define KSYMBOL_UNREGISTER 1

u64 record__time(const void *bytes, size_t size)
{
	struct cursor cursor = cursor__over(bytes, size);

	cursor__take(&cursor, size - sizeof(u64));
	return cursor__unsigned(&cursor, 8);
}

static void set_build_id(struct record *record, const u8 *id, size_t size)
{
	static const char digits[] = "0123456789abcdef";

	for (size_t i = 0; id && size <= MAX_RECORDED_BUILD_ID && i < size; i++) {
		record->build_id[2 * i] = digits[id[i] >> 4];
		record->build_id[2 * i + 1] = digits[id[i] & 15];
	}
}

static void parse_file_identity(struct cursor *cursor, u16 misc, struct record *record)
{
	if (misc & MISC_MMAP_BUILD_ID) {
		u8 size = cursor__unsigned(cursor, 4);

		set_build_id(record, cursor__take(cursor, MAX_RECORDED_BUILD_ID), size);
	} else {
		u32 major = cursor__unsigned(cursor, 4);
		u32 minor = cursor__unsigned(cursor, 4);

		record->mapping.device = makedev(major, minor);
		record->mapping.inode = cursor__unsigned(cursor, 8);
		record->mapping.generation = cursor__unsigned(cursor, 8);
	}
}

static bool parse_mapping(struct cursor *cursor, struct record_header header, struct record *record)
{
	struct mapping *mapping = &record->mapping;

	record->kind = RECORD_MAPPING;
	record->pid = cursor__unsigned(cursor, 4);
	record->tid = cursor__unsigned(cursor, 4);
	mapping->start = cursor__unsigned(cursor, 8);
	mapping->end = mapping->start + cursor__unsigned(cursor, 8);
	mapping->offset = cursor__unsigned(cursor, 8);
	if (header.type == TYPE_MMAP2) {
		parse_file_identity(cursor, header.misc, record);
		mapping->executable = cursor__unsigned(cursor, 4) & PROT_EXEC;
		mapping->shared = cursor__unsigned(cursor, 4) & MAP_SHARED;
	} else {
		mapping->executable = !(header.misc & MISC_MMAP_DATA);
	}
	mapping->path = cursor__string(cursor);
	if ((header.misc & MISC_MODE) != MISC_KERNEL)
		return mapping->start < mapping->end;

	/* Old versions of perf let the last one run to the end of memory, or past it. */
	record->kind = RECORD_KERNEL_MAPPING;
	mapping->executable = !(header.misc & MISC_MMAP_DATA);
	if (mapping->end < mapping->start)
		mapping->end = UINT64_MAX;
	return true;
}

static bool parse_task(struct cursor *cursor, enum record_kind of_process,
		       enum record_kind of_thread, struct record *record)
{
	record->pid = cursor__unsigned(cursor, 4);
	record->parent = cursor__unsigned(cursor, 4);
	record->tid = cursor__unsigned(cursor, 4);
	record->parent_tid = cursor__unsigned(cursor, 4);
	record->kind = record->tid == record->pid ? of_process : of_thread;
	return true;
}

static bool parse_kernel_symbol(struct cursor *cursor, struct record *record)
{
	struct mapping *mapping = &record->mapping;

	mapping->start = cursor__unsigned(cursor, 8);
	mapping->end = mapping->start + cursor__unsigned(cursor, 4);
	mapping->executable = true;
	cursor__take(cursor, 2); /* what generated it */
	record->kind = cursor__unsigned(cursor, 2) & KSYMBOL_UNREGISTER ? RECORD_KERNEL_SYMBOL_GONE
									: RECORD_KERNEL_SYMBOL;
	mapping->path = cursor__string(cursor);
	return mapping->start < mapping->end;
}

/* Before Linux 5.11, perf padded a short id with zeros and did not say so. */
static size_t unpadded_size(const u8 *id)
{
	size_t size = MAX_RECORDED_BUILD_ID;

	while (id && size && memcmp(id + size - 4, "\0\0\0", 4) == 0)
		size -= 4;
	return size;
}

static bool parse_build_id(struct cursor *cursor, u16 misc, struct record *record)
{
	const char *path;
	const u8 *id;
	u8 size;

	record->kind = RECORD_BUILD_ID;
	cursor__take(cursor, 4); /* the machine */
	id = cursor__take(cursor, MAX_RECORDED_BUILD_ID);
	size = cursor__unsigned(cursor, 4);
	set_build_id(record, id, misc & MISC_BUILD_ID_SIZE ? size : unpadded_size(id));
	path = cursor__string(cursor);
	/* If perf found a vmlinux, it lists the kernel under that path. */
	if ((misc & MISC_MODE) == MISC_KERNEL && path[0] != '[' && !strstr(path, ".ko"))
		path = "[kernel.kallsyms]";
	record->mapping.path = path;
	return record->build_id[0];
}

static bool parse_body(struct cursor *cursor, struct record_header header, struct record *record)
{
	switch (header.type) {
	case TYPE_MMAP:
	case TYPE_MMAP2:
		return parse_mapping(cursor, header, record);
	case TYPE_COMM:
		record->kind = header.misc & MISC_COMM_EXEC ? RECORD_EXEC : RECORD_RENAME;
		record->pid = cursor__unsigned(cursor, 4);
		record->tid = cursor__unsigned(cursor, 4);
		record->comm = cursor__string(cursor);
		return true;
	case TYPE_FORK:
		record->predates = header.misc & MISC_FORK_EXEC;
		return parse_task(cursor, RECORD_FORK, RECORD_THREAD_START, record);
	case TYPE_EXIT:
		return parse_task(cursor, RECORD_EXIT, RECORD_THREAD_EXIT, record);
	case TYPE_LOST:
		record->kind = RECORD_LOST;
		record->id = cursor__unsigned(cursor, 8);
		record->lost = cursor__unsigned(cursor, 8);
		return true;
	case TYPE_KSYMBOL:
		return parse_kernel_symbol(cursor, record);
	case TYPE_CGROUP:
		record->kind = RECORD_CGROUP;
		record->id = cursor__unsigned(cursor, 8);
		record->comm = cursor__string(cursor);
		return true;
	case TYPE_BUILD_ID:
		return parse_build_id(cursor, header.misc, record);
	default:
		return false;
	}
}

static bool parse_as(struct cursor *cursor, struct record_header header, struct record *record)
{
	u16 mode = header.misc & MISC_MODE;
	bool wanted;

	*record = (struct record){};
	wanted = mode != MISC_GUEST_KERNEL && mode != MISC_GUEST_USER &&
		 parse_body(cursor, header, record);
	record->malformed = cursor->failed;
	return wanted && !record->malformed;
}

bool record__parse(const void *bytes, size_t size, struct record *record)
{
	struct cursor cursor = cursor__over(bytes, size);
	struct record_header header = record_header__read(&cursor);

	return parse_as(&cursor, header, record);
}

bool record__parse_build_id(const void *bytes, size_t size, struct record *record)
{
	struct cursor cursor = cursor__over(bytes, size);
	struct record_header header = record_header__read(&cursor);

	header.type = TYPE_BUILD_ID;
	return parse_as(&cursor, header, record);
}
