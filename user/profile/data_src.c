#include "profile/data_src.h"

#include "base/text.h"
#include "sample.h"

#define NO_LEVEL_NUMBER 15

/* The layout is spelled out because this machine's headers may be older than the kernel. */
struct fields {
	u64 op : 5, level : 14, snoop : 5, lock : 2, tlb : 7, level_number : 4, remote : 1;
	u64 snoop_extension : 2, blocked : 3, hops : 3, reserved : 18;
};

/* The lowest bits of the level and TLB fields. */
enum {
	BIT_HIT = 2,
	BIT_MISS = 4,
	FIRST_PLACE_BIT = 3
};

static struct fields decode(u64 data_src)
{
	struct fields fields;

	memcpy(&fields, &data_src, sizeof(fields));
	return fields;
}

/* Adds the name of each set bit. `names` starts at bit 0 and ends with NULL. */
static void add_names(struct writer *out, u64 bits, const char *const *names)
{
	for (; *names; names++, bits >>= 1) {
		if (bits & 1)
			writer__add(out, "%s%s", out->length ? " or " : "", *names);
	}
}

static size_t finish(struct writer *out)
{
	if (!out->length)
		writer__add(out, NOT_AVAILABLE);
	return out->length;
}

static size_t finish_with_outcome(struct writer *out, u64 bits)
{
	finish(out);
	writer__add(out, "%s%s", bits & BIT_HIT ? " hit" : "", bits & BIT_MISS ? " miss" : "");
	return out->length;
}

bool data_src__is_known(u64 data_src)
{
	struct fields fields = decode(data_src);

	return fields.op > 1 || fields.level > 1 ||
	       (fields.level_number && fields.level_number != NO_LEVEL_NUMBER);
}

bool data_src__is_plain_store(u64 data_src)
{
	return (data_src & DATA_SRC_STORE) && !(data_src & DATA_SRC_LOCKED);
}

size_t data_src__op(u64 data_src, char *buffer, size_t size)
{
	static const char *const names[] = { "load", "store", "prefetch", "exec", NULL };
	struct writer out = writer__over(buffer, size);

	if (data_src & DATA_SRC_LOCKED)
		writer__add(&out, "lock");
	else
		add_names(&out, decode(data_src).op >> 1, names);
	return finish(&out);
}

static void add_level_number(struct writer *out, struct fields fields)
{
	static const char *const names[16] = {
		[1] = "L1",	    [2] = "L2",	    [3] = "L3",
		[4] = "L4",	    [5] = "L2 MHB", [6] = "Memory-side cache",
		[8] = "Uncached",   [9] = "CXL",    [10] = "I/O",
		[11] = "Any cache", [12] = "LFB",   [13] = "RAM",
		[14] = "PMEM",
	};
	static const char *const distances[8] = {
		[1] = "same node", [2] = "same socket", [3] = "same board", [4] = "other board"
	};
	const unsigned number = fields.level_number, ram = 13;

	if (fields.remote || number == ram)
		writer__add(out, fields.remote ? "Remote " : "Local ");
	if (number == 0 || number == NO_LEVEL_NUMBER)
		writer__add(out, NOT_AVAILABLE);
	else if (names[number])
		writer__add(out, "%s", names[number]);
	else
		writer__add(out, "level %u", number);
	if (distances[fields.hops])
		writer__add(out, " (%s)", distances[fields.hops]);
	else if (fields.hops)
		writer__add(out, " (distance %u)", (unsigned)fields.hops);
}

size_t data_src__level(u64 data_src, char *buffer, size_t size)
{
	static const char *const names[] = {
		"L1",
		"LFB",
		"L2",
		"L3",
		"Local RAM",
		"Remote RAM (1 hop)",
		"Remote RAM (2 hops)",
		"Remote Cache (1 hop)",
		"Remote Cache (2 hops)",
		"I/O",
		"Uncached",
		NULL,
	};
	struct writer out = writer__over(buffer, size);
	struct fields fields = decode(data_src);

	/* The two encodings can disagree; the old one wins when it names a level. */
	if (fields.level >> FIRST_PLACE_BIT)
		add_names(&out, fields.level >> FIRST_PLACE_BIT, names);
	else
		add_level_number(&out, fields);
	finish_with_outcome(&out, fields.level);
	if (fields.reserved)
		writer__add(&out, " (unknown bits %#" PRIx64 ")", data_src >> 46 << 46);
	return out.length;
}

size_t data_src__snoop(u64 data_src, char *buffer, size_t size)
{
	static const char *const names[] = { "None", "Hit", "Miss", "HitM", "Fwd", "Peer", NULL };
	struct writer out = writer__over(buffer, size);
	struct fields fields = decode(data_src);

	add_names(&out, fields.snoop >> 1 | fields.snoop_extension << 4, names);
	return finish(&out);
}

size_t data_src__tlb(u64 data_src, char *buffer, size_t size)
{
	static const char *const names[] = { "L1", "L2", "Walker", "Fault", NULL };
	struct writer out = writer__over(buffer, size);
	u64 bits = decode(data_src).tlb;

	add_names(&out, bits >> FIRST_PLACE_BIT, names);
	return finish_with_outcome(&out, bits);
}

size_t data_src__locked(u64 data_src, char *buffer, size_t size)
{
	struct writer out = writer__over(buffer, size);
	u64 bits = decode(data_src).lock;

	if (bits & 2)
		writer__add(&out, "Yes");
	else if (!bits)
		writer__add(&out, "No");
	return finish(&out);
}

size_t data_src__blocked(u64 data_src, char *buffer, size_t size)
{
	static const char *const names[] = { "Data", "Addr", NULL };
	struct writer out = writer__over(buffer, size);

	add_names(&out, decode(data_src).blocked >> 1, names);
	return finish(&out);
}
