/* The numbers of the perf.data format, which may be newer than the headers of a build. */
#pragma once

#include "base/cursor.h"

enum record_type {
	TYPE_MMAP = 1,
	TYPE_LOST = 2,
	TYPE_COMM = 3,
	TYPE_EXIT = 4,
	TYPE_THROTTLE = 5,
	TYPE_FORK = 7,
	TYPE_SAMPLE = 9,
	TYPE_MMAP2 = 10,
	TYPE_AUX = 11,
	TYPE_LOST_SAMPLES = 13,
	TYPE_KSYMBOL = 17,
	TYPE_CGROUP = 19,
	TYPE_DEFERRED_CALLCHAIN = 22,
	LAST_KERNEL_TYPE = 22,
	/* perf writes the rest itself. */
	TYPE_ATTR = 64,
	TYPE_EVENT_TYPE = 65,
	TYPE_TRACING_DATA = 66,
	TYPE_BUILD_ID = 67,
	TYPE_FINISHED_ROUND = 68,
	TYPE_AUXTRACE_INFO = 70,
	TYPE_AUXTRACE = 71,
	TYPE_EVENT_UPDATE = 78,
	TYPE_FEATURE = 80,
	TYPE_COMPRESSED = 81,
	TYPE_COMPRESSED2 = 83,
	LAST_USER_TYPE = 86,
	TYPE_LIMIT = 128,
	TYPE_SIMPLEPERF = 32768,
};

enum record_misc {
	MISC_MODE = 7,
	MISC_KERNEL = 1,
	MISC_USER = 2,
	MISC_GUEST_KERNEL = 4,
	MISC_GUEST_USER = 5,
	MISC_MMAP_DATA = 1 << 13,
	MISC_COMM_EXEC = 1 << 13,
	MISC_FORK_EXEC = 1 << 13,
	MISC_EXACT_IP = 1 << 14,
	MISC_MMAP_BUILD_ID = 1 << 14,
	MISC_BUILD_ID_SIZE = 1 << 15,
	MISC_LOST_BY_FILTER = 1 << 15,
};

/* sample_type */
enum sample_field {
	HAS_IP = 1 << 0,
	HAS_TID = 1 << 1,
	HAS_TIME = 1 << 2,
	HAS_ADDR = 1 << 3,
	HAS_READ = 1 << 4,
	HAS_CALLCHAIN = 1 << 5,
	HAS_ID = 1 << 6,
	HAS_CPU = 1 << 7,
	HAS_PERIOD = 1 << 8,
	HAS_STREAM_ID = 1 << 9,
	HAS_RAW = 1 << 10,
	HAS_BRANCH_STACK = 1 << 11,
	HAS_REGS_USER = 1 << 12,
	HAS_STACK_USER = 1 << 13,
	HAS_WEIGHT = 1 << 14,
	HAS_DATA_SRC = 1 << 15,
	HAS_IDENTIFIER = 1 << 16,
	HAS_TRANSACTION = 1 << 17,
	HAS_REGS_INTR = 1 << 18,
	HAS_PHYS_ADDR = 1 << 19,
	HAS_AUX = 1 << 20,
	HAS_CGROUP = 1 << 21,
	HAS_DATA_PAGE_SIZE = 1 << 22,
	HAS_CODE_PAGE_SIZE = 1 << 23,
	HAS_WEIGHT_STRUCT = 1 << 24,
	KNOWN_SAMPLE_BITS = 25,
};

/* read_format */
enum count_field {
	COUNT_TIME_ENABLED = 1 << 0,
	COUNT_TIME_RUNNING = 1 << 1,
	COUNT_ID = 1 << 2,
	COUNT_GROUP = 1 << 3,
	COUNT_LOST = 1 << 4,
	KNOWN_COUNT_BITS = 5,
};

/* branch_sample_type */
enum branch_field {
	BRANCHES_ANY = 1 << 3,
	/* Each asks for one kind: calls, returns, conditional jumps and so on. */
	BRANCHES_OF_A_KIND = 0x3ff0,
	BRANCHES_HW_INDEX = 1 << 17,
	BRANCHES_COUNTERS = 1 << 19,
	KNOWN_BRANCH_BITS = 20,
};

enum header_feature {
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_RELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_COMMAND = 11,
	FEATURE_EVENT_DESC = 12,
	FEATURE_PMU_MAPPINGS = 16,
	FEATURE_CACHE = 20,
	FEATURE_DIRECTORY = 24,
	FEATURE_CLOCK_DATA = 29,
};

#define RECORD_HEADER_BYTES 8

struct record_header {
	u32 type;
	u16 misc;
	u16 size; /* with the header */
};

static inline struct record_header record_header__read(struct cursor *cursor)
{
	u64 word = cursor__unsigned(cursor, RECORD_HEADER_BYTES);

	return (struct record_header){ (u32)word, (u16)(word >> 32), (u16)(word >> 48) };
}

/* Types that are not known yet pass: their size says how to skip them. */
static inline bool record_header__is_sane(struct record_header header)
{
	return header.size >= RECORD_HEADER_BYTES && header.type &&
	       (header.type & ~(u32)TYPE_SIMPLEPERF) < TYPE_LIMIT;
}

/* A whole record. Unlike a cursor, it is passed in registers. */
struct raw_record {
	const u8 *bytes;
	size_t size;
};

static inline struct cursor raw_record__cursor(struct raw_record record)
{
	return cursor__over(record.bytes, record.size);
}

/* The word at an offset. 0 if it is not there, and for the offset 0. */
static inline u64 raw_record__word(struct raw_record record, size_t offset)
{
	struct cursor cursor = raw_record__cursor(record);

	cursor__take(&cursor, offset);
	return offset ? cursor__unsigned(&cursor, 8) : 0;
}

/* The next `size` bytes as a cursor of their own, which has failed if they are not there. */
static inline struct cursor cursor__part(struct cursor *cursor, u64 size)
{
	const u8 *bytes = cursor__take(cursor, size);

	return bytes ? cursor__over(bytes, size) : (struct cursor){ cursor->at, 0, true };
}

static inline struct cursor cursor__array(struct cursor *cursor, u64 count, size_t size)
{
	return cursor__part(cursor, count > UINT32_MAX ? UINT64_MAX : count * size);
}
