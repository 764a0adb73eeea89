#include "perfdata/record.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "base/cursor.h"

u64 record__time(const void *bytes, size_t size)
{
	struct cursor cursor = cursor__over(bytes, size);

	cursor__take(&cursor, size - sizeof(u64));
	return cursor__unsigned(&cursor, 8);
}

static bool parse_mapping(struct cursor *cursor, struct record *record)
{
	struct mapping *mapping = &record->mapping;
	u32 major, minor;

	record->kind = RECORD_MAPPING;
	record->pid = cursor__unsigned(cursor, 4);
	cursor__take(cursor, 4); /* tid */
	mapping->start = cursor__unsigned(cursor, 8);
	mapping->end = mapping->start + cursor__unsigned(cursor, 8);
	mapping->offset = cursor__unsigned(cursor, 8);
	major = cursor__unsigned(cursor, 4);
	minor = cursor__unsigned(cursor, 4);
	mapping->device = makedev(major, minor);
	mapping->inode = cursor__unsigned(cursor, 8);
	cursor__take(cursor, 8); /* inode generation */
	mapping->executable = cursor__unsigned(cursor, 4) & PROT_EXEC;
	mapping->shared = cursor__unsigned(cursor, 4) & MAP_SHARED;
	mapping->path = cursor__string(cursor);
	return mapping->start < mapping->end;
}

static bool parse_task(struct cursor *cursor, enum record_kind kind, struct record *record)
{
	record->kind = kind;
	record->pid = cursor__unsigned(cursor, 4);
	record->parent = cursor__unsigned(cursor, 4);
	return cursor__unsigned(cursor, 4) == record->pid;
}

static bool parse_body(struct cursor *cursor, u32 type, u16 misc, struct record *record)
{
	switch (type) {
	case PERF_RECORD_MMAP2:
		return parse_mapping(cursor, record);
	case PERF_RECORD_COMM:
		record->kind = RECORD_EXEC;
		record->pid = cursor__unsigned(cursor, 4);
		cursor__take(cursor, 4); /* tid */
		record->comm = cursor__string(cursor);
		return misc & PERF_RECORD_MISC_COMM_EXEC;
	case PERF_RECORD_FORK:
		return parse_task(cursor, RECORD_FORK, record);
	case PERF_RECORD_EXIT:
		return parse_task(cursor, RECORD_EXIT, record);
	case PERF_RECORD_LOST:
		record->kind = RECORD_LOST;
		cursor__take(cursor, 8); /* id */
		record->lost = cursor__unsigned(cursor, 8);
		return true;
	default:
		return false;
	}
}

bool record__parse(const void *bytes, size_t size, struct record *record)
{
	struct cursor cursor = cursor__over(bytes, size);
	u32 type = cursor__unsigned(&cursor, 4);
	u16 misc = cursor__unsigned(&cursor, 2);

	*record = (struct record){};
	cursor__take(&cursor, 2); /* size */
	return parse_body(&cursor, type, misc, record) && !cursor.failed;
}
