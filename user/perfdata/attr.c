#include "perfdata/attr.h"

#define FIRST_ATTR_BYTES 64

enum attr_flag {
	INHERIT = 1 << 1,
	EXCLUDE_USER = 1 << 4,
	EXCLUDE_KERNEL = 1 << 5,
	EXCLUDE_HYPERVISOR = 1 << 6,
	FREQUENCY = 1 << 10,
	ENABLE_ON_EXEC = 1 << 12,
	PRECISE_SHIFT = 15,
	SAMPLE_ID_ALL = 1 << 18,
	EXCLUDE_HOST = 1 << 19,
	EXCLUDE_GUEST = 1 << 20,
};

/* `before` are the fields ahead of it in a sample, `after` those behind it in a trailer. */
static struct word_place place_of(const struct attr *attr, u64 field, u64 before, u64 after)
{
	u64 type = attr->sample_type;

	if (!(type & field))
		return (struct word_place){};
	return (struct word_place){
		.in_sample = RECORD_HEADER_BYTES + 8 * __builtin_popcountll(type & before),
		.in_trailer = attr->has_trailers ? 8 + 8 * __builtin_popcountll(type & after) : 0,
	};
}

static void place_words(struct attr *attr)
{
	const u64 first = HAS_IDENTIFIER | HAS_IP, last = HAS_STREAM_ID | HAS_CPU | HAS_IDENTIFIER;

	attr->task = place_of(attr, HAS_TID, first, HAS_TIME | HAS_ID | last);
	attr->time = place_of(attr, HAS_TIME, first | HAS_TID, HAS_ID | last);
	if (attr->sample_type & HAS_IDENTIFIER)
		attr->id = place_of(attr, HAS_IDENTIFIER, 0, 0);
	else
		attr->id = place_of(attr, HAS_ID, first | HAS_TID | HAS_TIME | HAS_ADDR, last);
}

bool attr__parse(struct cursor *cursor, struct attr *attr)
{
	struct cursor fields = *cursor;
	u32 size;

	cursor__take(&fields, 4);
	size = cursor__unsigned(&fields, 4) ?: FIRST_ATTR_BYTES;
	fields = cursor__part(cursor, size);

	/* The fields that an older attr lacks read as zero, which is what they mean. */
	*attr = (struct attr){ .type = cursor__unsigned(&fields, 4) };
	cursor__take(&fields, 4); /* size */
	attr->config = cursor__unsigned(&fields, 8);
	attr->period = cursor__unsigned(&fields, 8);
	attr->sample_type = cursor__unsigned(&fields, 8);
	attr->read_format = cursor__unsigned(&fields, 8);
	attr->flags = cursor__unsigned(&fields, 8);
	cursor__take(&fields, 4); /* wakeup_events */
	attr->breakpoint_type = cursor__unsigned(&fields, 4);
	attr->breakpoint_address = cursor__unsigned(&fields, 8);
	cursor__take(&fields, 8); /* config2 */
	attr->branch_type = cursor__unsigned(&fields, 8);
	attr->user_registers = __builtin_popcountll(cursor__unsigned(&fields, 8));
	cursor__take(&fields, 8); /* sample_stack_user and clockid */
	attr->interrupt_registers = __builtin_popcountll(cursor__unsigned(&fields, 8));

	attr->precise_ip = attr->flags >> PRECISE_SHIFT & 3;
	attr->has_frequency = attr->flags & FREQUENCY;
	attr->inherited = attr->flags & INHERIT;
	attr->starts_at_exec = attr->flags & ENABLE_ON_EXEC;
	attr->has_trailers = attr->flags & SAMPLE_ID_ALL;
	place_words(attr);
	return !cursor->failed && size >= FIRST_ATTR_BYTES;
}

static bool name_bit(const char *field, u64 bits, int known, struct writer *name)
{
	if (bits >> known)
		writer__add(name, "bit %d of %s", known + __builtin_ctzll(bits >> known), field);
	return bits >> known;
}

bool attr__unknown_bit(const struct attr *attr, struct writer *name)
{
	u64 type = attr->sample_type;

	return name_bit("sample_type", type, KNOWN_SAMPLE_BITS, name) ||
	       (type & HAS_READ &&
		name_bit("read_format", attr->read_format, KNOWN_COUNT_BITS, name)) ||
	       (type & HAS_BRANCH_STACK &&
		name_bit("branch_sample_type", attr->branch_type, KNOWN_BRANCH_BITS, name));
}

static void add_modifiers(const struct attr *attr, struct writer *name)
{
	bool some_modes = attr->flags & (EXCLUDE_KERNEL | EXCLUDE_USER | EXCLUDE_HYPERVISOR);
	bool no_guest = attr->flags & EXCLUDE_GUEST, no_host = attr->flags & EXCLUDE_HOST;
	char letters[16];
	struct writer writer = writer__over(letters, sizeof(letters));

	if (some_modes)
		writer__add(&writer, "%s%s%s", attr->flags & EXCLUDE_KERNEL ? "" : "k",
			    attr->flags & EXCLUDE_USER ? "" : "u",
			    attr->flags & EXCLUDE_HYPERVISOR ? "" : "h");
	writer__add(&writer, "%.*s", attr->precise_ip, "ppp");
	if (no_host || no_guest == (some_modes || attr->precise_ip))
		writer__add(&writer, "%s%s", no_host ? "" : "H", no_guest ? "" : "G");
	if (letters[0])
		writer__add(name, ":%s", letters);
}

static void add_cache_name(u32 config, struct writer *name)
{
	static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
					      "iTLB",	   "branch",	"node" };
	static const char *const accesses[][2] = { { "loads", "load-misses" },
						   { "stores", "store-misses" },
						   { "prefetches", "prefetch-misses" } };
	u8 cache = config, access = config >> 8, result = config >> 16;

	if (cache < ARRAY_SIZE(caches) && access < ARRAY_SIZE(accesses) && result < 2)
		writer__add(name, "%s-%s", caches[cache], accesses[access][result]);
	else
		writer__add(name, "invalid-cache");
}

void attr__name(const struct attr *attr, struct writer *name)
{
	static const char *const hardware[] = {
		"cycles",
		"instructions",
		"cache-references",
		"cache-misses",
		"branches",
		"branch-misses",
		"bus-cycles",
		"stalled-cycles-frontend",
		"stalled-cycles-backend",
		"ref-cycles",
	};
	static const char *const software[] = {
		"cpu-clock",	    "task-clock",   "page-faults",  "context-switches",
		"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
		"emulation-faults", "dummy",
	};
	u32 id = attr->config; /* the upper half may choose a PMU */

	switch (attr->type) {
	case ATTR_HARDWARE:
		writer__add(name, "%s",
			    id < ARRAY_SIZE(hardware) ? hardware[id] : "unknown-hardware");
		break;
	case ATTR_SOFTWARE:
		writer__add(name, "%s",
			    id < ARRAY_SIZE(software) ? software[id] : "unknown-software");
		break;
	case ATTR_CACHE:
		add_cache_name(id, name);
		break;
	case ATTR_RAW:
		writer__add(name, "raw 0x%" PRIx64, attr->config);
		break;
	case ATTR_BREAKPOINT:
		writer__add(name, "mem:0x%" PRIx64 ":%s%s%s", attr->breakpoint_address,
			    attr->breakpoint_type & 1 ? "r" : "",
			    attr->breakpoint_type & 2 ? "w" : "",
			    attr->breakpoint_type & 4 ? "x" : "");
		break;
	case ATTR_TRACEPOINT:
		writer__add(name, "unknown tracepoint");
		return;
	default:
		writer__add(name, "unknown attr type: %d", (int)attr->type);
		return;
	}
	add_modifiers(attr, name);
}
