/* Finds where instructions start, and which of them can be reached by a branch. */
#include "arch/x86_flow.h"

#include "base/cursor.h"

#define MAX_FUNCTION_BYTES (1 << 20)
/* Bounds on what a hostile function can make us read. */
#define MAX_TABLE_ENTRIES 4096
#define MAX_TABLE_READS 8192
#define MAX_OUTSIDE_PARTS 16
#define MAX_OUTSIDE_PART_BYTES (64 << 10)
/* Misaligned decoding rejoins the true boundaries within a few instructions. */
#define SYNC_FROM 160
#define SYNC_UNTIL 32

/* What a sweep noticed that may lead to more edges. */
struct leads {
	vec_u64 constants; /* addresses that the code mentions */
	vec_u64 exits;	   /* where jumps leave the flow */
	bool jumps_indirectly;
	bool jumps_through_table;
};

static void leads__free(struct leads *leads)
{
	vec_free(&leads->constants);
	vec_free(&leads->exits);
}

static bool contains(const struct flow *flow, u64 address)
{
	return address - flow->start < flow->size;
}

static bool is_boundary(const struct flow *flow, u64 address)
{
	u64 offset = address - flow->start;

	return contains(flow, address) && (flow->boundaries[offset / 8] >> offset % 8 & 1);
}

static void add_edge(struct flow *flow, u64 target, u32 origin)
{
	if (contains(flow, target))
		vec_push(&flow->edges, (struct edge){ target - flow->start, origin });
}

static bool scan_at(const struct flow *flow, u32 offset, struct insn *insn)
{
	return insn__scan(insn, flow->bytes + offset, flow->size - offset, flow->bits,
			  flow->start + offset);
}

static void note_constants(const struct flow *flow, const struct insn *insn, struct leads *leads)
{
	const ZydisDecodedInstructionRaw *raw = &insn->z.raw;
	bool has_modrm = insn->z.attributes & ZYDIS_ATTRIB_HAS_MODRM;

	if (has_modrm && flow->bits == 64 && raw->modrm.mod == 0 && raw->modrm.rm == 5) {
		if (insn->z.mnemonic == ZYDIS_MNEMONIC_LEA)
			vec_push(&leads->constants, insn__end(insn) + (u64)raw->disp.value);
	} else if (raw->disp.size == 32 && (insn->z.attributes & ZYDIS_ATTRIB_HAS_SIB)) {
		vec_push(&leads->constants, (u64)raw->disp.value);
	} else if (insn->z.mnemonic == ZYDIS_MNEMONIC_MOV && raw->imm[0].size >= 32 &&
		   raw->imm[0].value.u >= 1 << 16) {
		vec_push(&leads->constants, raw->imm[0].value.u);
	}
}

static void note_branch(struct flow *flow, const struct insn *insn, ZydisMnemonic previous,
			struct leads *leads)
{
	u64 target;

	if (insn__is_indirect_jump(insn)) {
		leads->jumps_indirectly = true;
		note_constants(flow, insn, leads);
		/* Unlike a tail call, a switch indexes its table or adds an entry to a base. */
		if (insn->z.raw.modrm.mod == 3 ? previous == ZYDIS_MNEMONIC_ADD
					       : insn->z.raw.sib.scale >= 2)
			leads->jumps_through_table = true;
	} else if (!insn__direct_target(insn, &target)) {
		note_constants(flow, insn, leads);
	} else if (insn__is_call(insn)) {
		add_edge(flow, target, FROM_ELSEWHERE);
	} else if (contains(flow, target)) {
		add_edge(flow, target, insn->address - flow->start);
	} else {
		vec_push(&leads->exits, target);
	}
}

/* Decodes from one offset to another, stepping over bytes that are no instruction. */
static void sweep(struct flow *flow, u32 from, u32 to, bool trusted, struct leads *leads)
{
	ZydisMnemonic previous = ZYDIS_MNEMONIC_INVALID;
	struct insn insn;

	while (from < to) {
		if (!scan_at(flow, from, &insn)) {
			from++;
			continue;
		}
		if (trusted)
			flow->boundaries[from / 8] |= 1 << from % 8;
		note_branch(flow, &insn, previous, leads);
		previous = insn.z.mnemonic;
		from += insn.z.length;
	}
}

/* Whether an address could be a case label: here, or in a part that the compiler moved away. */
static bool is_plausible_label(const struct flow *flow, const struct code_source *source, u64 label)
{
	u64 start, end;

	if (contains(flow, label))
		return is_boundary(flow, label);
	return source->function && source->function(source->context, label, &start, &end);
}

/* Reads `table` as a jump table for as long as it looks like one. Extra edges do no harm. */
static void read_table(struct flow *flow, const struct code_source *source, u64 table,
		       bool relative, u32 *reads_left)
{
	size_t width = relative ? 4 : flow->bits / 8;
	struct cursor entries = {};
	u8 chunk[256];

	for (size_t i = 0; i < MAX_TABLE_ENTRIES; i++) {
		u64 label;

		if (entries.left < width && *reads_left) {
			--*reads_left;
			entries =
				cursor__over(chunk, source->read(source->context, table + i * width,
								 chunk, sizeof(chunk)));
		}
		label = relative ? table + (u64)cursor__signed(&entries, width)
				 : cursor__unsigned(&entries, width);
		if (entries.failed || !is_plausible_label(flow, source, label))
			return;
		add_edge(flow, label, FROM_ELSEWHERE);
	}
}

static void add_table_edges(struct flow *flow, const struct code_source *source,
			    struct leads *leads)
{
	AUTO_VEC vec_u64 pointers = {};
	size_t known_edges = flow->edges.len;
	u32 reads_left = MAX_TABLE_READS;

	vec_sort(&leads->constants, compare_u64);
	vec_for_each(constant, &leads->constants) {
		if (constant > leads->constants.items && constant[-1] == *constant)
			continue;
		add_edge(flow, *constant, FROM_ELSEWHERE);
		read_table(flow, source, *constant, true, &reads_left);
		read_table(flow, source, *constant, false, &reads_left);
	}
	/* The table of a computed goto is filled in by relocations. */
	if (source->pointers_into)
		source->pointers_into(source->context, flow->start + 1, flow->start + flow->size,
				      &pointers);
	vec_for_each(pointer, &pointers)
		add_edge(flow, *pointer, FROM_ELSEWHERE);
	flow->has_hidden_targets =
		leads->jumps_through_table && (flow->edges.len == known_edges || !reads_left);
}

static struct flow *read_flow(const struct code_source *source, u64 start, u64 end)
{
	struct flow *flow;

	if (end <= start || end - start > MAX_FUNCTION_BYTES)
		return NULL;
	flow = NEW(struct flow);
	flow->start = start;
	flow->bits = source->bits;
	flow->bytes = alloc__zeroed(end - start, 1);
	flow->size = source->read(source->context, start, flow->bytes, end - start);
	flow->boundaries = alloc__zeroed(flow->size / 8 + 1, 1);
	if (!flow->size)
		flow__free(&flow);
	return flow;
}

/* Compilers move cold blocks out of a function, and those jump back into its middle. */
static void add_edges_from_outside(struct flow *flow, const struct code_source *source,
				   struct leads *leads)
{
	u64 start = 0, end = 0;
	int parts = 0;

	vec_sort(&leads->exits, compare_u64);
	vec_for_each(exit, &leads->exits) {
		CLEANUP(leads__free) struct leads theirs = {};
		CLEANUP(flow__free) struct flow *part = NULL;

		if (*exit < end || !source->function(source->context, *exit, &start, &end) ||
		    end - start > MAX_OUTSIDE_PART_BYTES)
			continue;
		if (++parts > MAX_OUTSIDE_PARTS)
			break;
		part = read_flow(source, start, end);
		if (part)
			sweep(part, 0, part->size, false, &theirs);
		vec_for_each(target, &theirs.exits)
			add_edge(flow, *target, FROM_ELSEWHERE);
	}
}

static int compare_edges(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;

	return COMPARE(a->target, b->target) ?: COMPARE(a->origin, b->origin);
}

static void finish_edges(struct flow *flow, const struct code_source *source, struct leads *leads)
{
	size_t kept = 0;

	if (leads->jumps_indirectly)
		add_table_edges(flow, source, leads);
	if (source->function)
		add_edges_from_outside(flow, source, leads);
	vec_sort(&flow->edges, compare_edges);
	/* A switch's table names its default label many times. */
	vec_for_each(edge, &flow->edges) {
		if (!kept || compare_edges(edge, &flow->edges.items[kept - 1]) != 0)
			flow->edges.items[kept++] = *edge;
	}
	flow->edges.items = alloc__resize(flow->edges.items, kept, sizeof(struct edge));
	flow->edges.len = flow->edges.capacity = kept;
}

struct flow *flow__of_function(const struct code_source *source, u64 start, u64 end)
{
	CLEANUP(leads__free) struct leads leads = {};
	struct flow *flow = read_flow(source, start, end);

	if (!flow)
		return NULL;
	flow->is_function = true;
	add_edge(flow, start, FROM_ELSEWHERE);
	sweep(flow, 0, flow->size, true, &leads);
	finish_edges(flow, source, &leads);
	return flow;
}

/*
 * Decodes from every offset in a stretch before `ip`. Returns the first from which decoding
 * arrives at `ip`, provided that all that arrive agree on the last instruction; else NO_ID.
 */
static u32 synchronize(const struct flow *flow, u32 ip, bool starts_code)
{
	u32 from = ip > SYNC_FROM ? ip - SYNC_FROM : 0, first = NO_ID;
	u32 last_before_ip[SYNC_FROM] = {};
	struct insn insn;

	for (u32 at = ip; at-- > from;) {
		u32 next = scan_at(flow, at, &insn) ? at + insn.z.length : NO_ID;

		if (next >= ip)
			last_before_ip[at - from] = next == ip ? at : NO_ID;
		else
			last_before_ip[at - from] = last_before_ip[next - from];
	}
	if (starts_code && from == 0 && last_before_ip[0] != NO_ID)
		return 0;
	for (u32 at = from; at + SYNC_UNTIL <= ip; at++) {
		if (last_before_ip[at - from] == NO_ID)
			continue;
		if (first == NO_ID)
			first = at;
		else if (last_before_ip[at - from] != last_before_ip[first - from])
			return NO_ID;
	}
	return first;
}

struct flow *flow__around(const struct code_source *source, u64 start, u64 end, u64 ip,
			  bool starts_code)
{
	CLEANUP(leads__free) struct leads leads = {};
	struct flow *flow = read_flow(source, start, end);
	u32 first = flow && contains(flow, ip) ? synchronize(flow, ip - start, starts_code) : NO_ID;

	if (first == NO_ID) {
		flow__free(&flow);
		return NULL;
	}
	sweep(flow, 0, first, false, &leads);
	sweep(flow, first, flow->size, true, &leads);
	finish_edges(flow, source, &leads);
	return flow;
}

void flow__free(struct flow **flow)
{
	if (!*flow)
		return;
	free((*flow)->bytes);
	free((*flow)->boundaries);
	vec_free(&(*flow)->edges);
	free(*flow);
	*flow = NULL;
}

size_t flow__footprint(const struct flow *flow)
{
	return sizeof(*flow) + flow->size + flow->size / 8 +
	       flow->edges.capacity * sizeof(struct edge);
}

bool flow__agrees(const struct flow *flow, u64 address, const u8 *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (contains(flow, address + i) &&
		    flow->bytes[address + i - flow->start] != bytes[i])
			return false;
	}
	return true;
}

bool flow__decode(const struct flow *flow, u64 address, struct insn *insn)
{
	u64 offset = address - flow->start;

	return is_boundary(flow, address) &&
	       insn__decode(insn, flow->bytes + offset, flow->size - offset, flow->bits, address);
}

bool flow__decode_before(const struct flow *flow, u64 address, struct insn *insn)
{
	for (u64 back = 1; back <= ZYDIS_MAX_INSTRUCTION_LENGTH; back++) {
		if (is_boundary(flow, address - back))
			return flow__decode(flow, address - back, insn) && insn->z.length == back;
	}
	return false;
}

size_t flow__instruction(const struct flow *flow, u64 address, u8 *bytes)
{
	struct insn insn;

	if (!is_boundary(flow, address) || !scan_at(flow, address - flow->start, &insn))
		return 0;
	memcpy(bytes, flow->bytes + (address - flow->start), insn.z.length);
	return insn.z.length;
}

size_t flow__edges_to(const struct flow *flow, u64 address, const struct edge **first)
{
	u64 offset = address - flow->start;
	size_t before = vec_partition(&flow->edges, it->target < offset);

	*first = flow->edges.len ? &flow->edges.items[before] : NULL;
	return vec_partition(&flow->edges, it->target <= offset) - before;
}
