#include "perfdata/sample.h"

#include <sample.h>

#include "perfdata/attr.h"

#define LAST_REGISTER_ABI 2
#define VARIABLE_FIELDS \
	(HAS_READ | HAS_CALLCHAIN | HAS_RAW | HAS_BRANCH_STACK | HAS_REGS_USER | HAS_STACK_USER)
#define LATE_FIELDS                                                                          \
	(HAS_TRANSACTION | HAS_REGS_INTR | HAS_PHYS_ADDR | HAS_CGROUP | HAS_DATA_PAGE_SIZE | \
	 HAS_CODE_PAGE_SIZE | HAS_AUX)

static inline u64 word_if(struct cursor *cursor, bool present, u64 otherwise)
{
	return present ? cursor__unsigned(cursor, 8) : otherwise;
}

static void parse_counts(struct cursor *cursor, u64 format, struct sample_counts *counts)
{
	u8 times = 8 * (!!(format & COUNT_TIME_ENABLED) + !!(format & COUNT_TIME_RUNNING));
	u64 members = word_if(cursor, format & COUNT_GROUP, 1);

	counts->present = format & COUNT_ID;
	counts->before_id = format & COUNT_GROUP ? 0 : times;
	counts->after_id = format & COUNT_LOST ? 8 : 0;
	cursor__take(cursor, times - counts->before_id);
	counts->members = cursor__array(
		cursor, members, (counts->present ? 16 : 8) + counts->before_id + counts->after_id);
}

bool sample_counts__next(struct sample_counts *counts, u64 *id, u64 *value)
{
	*value = cursor__unsigned(&counts->members, 8);
	cursor__take(&counts->members, counts->before_id);
	*id = cursor__unsigned(&counts->members, 8);
	cursor__take(&counts->members, counts->after_id);
	return !counts->members.failed;
}

static struct cursor parse_branches(struct cursor *cursor, u64 branch_type)
{
	u64 count = cursor__unsigned(cursor, 8);
	struct cursor branches;

	word_if(cursor, branch_type & BRANCHES_HW_INDEX, 0);
	branches = cursor__array(cursor, count, BRANCH_BYTES);
	if (branch_type & BRANCHES_COUNTERS)
		cursor__array(cursor, count, 8);
	return branches;
}

static inline void skip_registers(struct cursor *cursor, u8 count)
{
	u64 abi = cursor__unsigned(cursor, 8);

	if (abi)
		cursor__array(cursor, count, 8);
	if (abi > LAST_REGISTER_ABI) /* a later one may append vector registers */
		cursor->failed = true;
}

static void skip_stack(struct cursor *cursor)
{
	u64 size = cursor__unsigned(cursor, 8);

	cursor__take(cursor, size);
	word_if(cursor, size, 0); /* how much of it is filled */
}

/* These two return how many bytes the fields take, which is too many if they are malformed. */
static size_t parse_variable_fields(const u8 *bytes, size_t size, const struct attr *attr,
				    struct recorded_sample *sample, struct sample_counts *counts)
{
	struct cursor cursor = cursor__over(bytes, size);
	u64 type = attr->sample_type;

	if (type & HAS_READ)
		parse_counts(&cursor, attr->read_format, counts);
	if (type & HAS_CALLCHAIN)
		sample->callchain = cursor__array(&cursor, cursor__unsigned(&cursor, 8), 8);
	if (type & HAS_RAW)
		cursor__take(&cursor, cursor__unsigned(&cursor, 4));
	if (type & HAS_BRANCH_STACK)
		sample->branches = parse_branches(&cursor, attr->branch_type);
	if (type & HAS_REGS_USER)
		skip_registers(&cursor, attr->user_registers);
	if (type & HAS_STACK_USER)
		skip_stack(&cursor);
	return cursor.failed ? SIZE_MAX : size - cursor.left;
}

static size_t parse_late_fields(const u8 *bytes, size_t size, const struct attr *attr,
				struct recorded_sample *sample)
{
	struct cursor cursor = cursor__over(bytes, size);
	u64 type = attr->sample_type;

	word_if(&cursor, type & HAS_TRANSACTION, 0);
	if (type & HAS_REGS_INTR)
		skip_registers(&cursor, attr->interrupt_registers);
	sample->physical_address = word_if(&cursor, type & HAS_PHYS_ADDR, 0);
	sample->cgroup = word_if(&cursor, type & HAS_CGROUP, 0);
	word_if(&cursor, type & HAS_DATA_PAGE_SIZE, 0);
	word_if(&cursor, type & HAS_CODE_PAGE_SIZE, 0);
	if (type & HAS_AUX)
		cursor__take(&cursor, cursor__unsigned(&cursor, 8));
	return cursor.failed ? SIZE_MAX : size - cursor.left;
}

static enum cpu_mode mode_of(u16 misc)
{
	if ((misc & MISC_MODE) == MISC_USER)
		return MODE_USER;
	return (misc & MISC_MODE) == MISC_KERNEL ? MODE_KERNEL : MODE_ELSEWHERE;
}

bool recorded_sample__parse(struct recorded_sample *sample, struct sample_counts *counts,
			    const struct attr *attr, struct raw_record raw)
{
	struct cursor record = raw_record__cursor(raw);
	u16 misc = record_header__read(&record).misc;
	u64 type = attr->sample_type, word;

	sample->mode = mode_of(misc);
	sample->exact_ip = misc & MISC_EXACT_IP;
	word_if(&record, type & HAS_IDENTIFIER, 0);
	sample->ip = word_if(&record, type & HAS_IP, 0);
	word = word_if(&record, type & HAS_TID, UINT64_MAX);
	sample->pid = word;
	sample->tid = word >> 32;
	word_if(&record, type & HAS_TIME, 0);
	sample->address = word_if(&record, type & HAS_ADDR, 0);
	word_if(&record, type & HAS_ID, 0);
	word_if(&record, type & HAS_STREAM_ID, 0);
	sample->cpu = word_if(&record, type & HAS_CPU, NO_ID);
	sample->period = word_if(&record, type & HAS_PERIOD, attr->period);

	sample->callchain = sample->branches = (struct cursor){};
	counts->present = false;
	if (type & VARIABLE_FIELDS)
		cursor__take(&record,
			     parse_variable_fields(record.at, record.left, attr, sample, counts));

	word = word_if(&record, type & (HAS_WEIGHT | HAS_WEIGHT_STRUCT), 0);
	sample->weight = type & HAS_WEIGHT ? word : (u32)word;
	sample->instruction_latency = type & HAS_WEIGHT ? 0 : word >> 32;
	sample->data_src = word_if(&record, type & HAS_DATA_SRC, DATA_SRC_UNKNOWN);
	sample->physical_address = sample->cgroup = 0;
	if (type & LATE_FIELDS)
		cursor__take(&record, parse_late_fields(record.at, record.left, attr, sample));
	return !record.failed;
}
