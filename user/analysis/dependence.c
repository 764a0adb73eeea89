/*
 * The slice of an address is the graph of the steps that it is computed from, within one loop. A
 * link is a load on a cycle of that graph which passes through the load's own address.
 */
#include "analysis/dependence.h"

#include <math.h>

#include "analysis/loops.h"
#include "profile/members.h"

#define MAX_NODES 1024
#define WORK_PER_ACCESS (1 << 19)
#define MAX_RECURSIVE_CALLS 64
/* A loop over so small an object is over before its miss is. */
#define SMALL_OBJECT_BYTES 256
#define MAX_STRIDE_BYTES 1024

enum edge_kind {
	EDGE_ADDRESS = 1, /* to what a load's address is made of */
	EDGE_COPY = 2,	  /* to a value that is only moved, or changed by a constant */
	EDGE_COMPUTED = 4,
	ANY_EDGE = 7,
};

struct edge {
	u32 to;
	enum edge_kind kind;
};

struct node {
	u32 key; /* a step, or NO_ID for the address in question */
	u32 search;
	VEC(struct edge) edges;
};

struct slice {
	struct dataflow *dataflow;
	struct table nodes; /* nearest first */
	vec_u32 recursive_calls;
	u32 searches;
	bool is_cut;
};

static struct node *node_at(const struct slice *slice, u32 id)
{
	return table__at(&slice->nodes, id);
}

static const struct step *step_of(const struct slice *slice, u32 id)
{
	return &slice->dataflow->routine->steps.items[node_at(slice, id)->key];
}

static void slice__free(struct slice *slice)
{
	table_for_each(struct node, node, &slice->nodes)
		vec_free(&node->edges);
	table__free(&slice->nodes);
	vec_free(&slice->recursive_calls);
}

/* Returns whether the value can also be the one that the function was entered with. */
static bool add_writers(struct slice *slice, u32 from, const struct step *step,
			struct holder holder, enum edge_kind kind)
{
	CLEANUP(writers__free)
	struct writers writers = dataflow__writers(slice->dataflow, step, holder);

	vec_for_each(writer, &writers.steps) {
		struct edge edge = { table__intern_id(&slice->nodes, writer), kind };

		vec_push(&node_at(slice, from)->edges, edge);
	}
	return writers.from_entry;
}

/* A function that calls itself is a loop too, whose arguments come from those calls. */
static void add_registers(struct slice *slice, u32 from, const struct step *step, u64 registers,
			  enum edge_kind kind)
{
	struct dataflow *dataflow = slice->dataflow;

	for (u8 number = 0; number < STEP_REGISTERS; number++) {
		struct holder holder = holder__register(number);

		if (!(registers & REGISTER_BIT(number)) || dataflow__is_frame(dataflow, number) ||
		    !add_writers(slice, from, step, holder, kind) ||
		    !dataflow__argument(dataflow, number))
			continue;
		vec_for_each(call, &slice->recursive_calls)
			add_writers(slice, from, &dataflow->routine->steps.items[*call], holder,
				    kind);
	}
}

static void add_inputs(struct slice *slice, u32 id)
{
	const struct step *step = step_of(slice, id);
	bool copies = step__is_offset(step) || step->kind == STEP_LOAD || step->kind == STEP_STORE;
	enum edge_kind kind = copies ? EDGE_COPY : EDGE_COMPUTED;
	struct holder slot;

	/* What another function does is unknown, and a chain through it is not claimed. */
	if (step->kind == STEP_CALL)
		return;
	add_registers(slice, id, step, step->reads, kind);
	if (!step->access.reads)
		return;
	add_registers(slice, id, step, sum__registers(&step->access.address), EDGE_ADDRESS);
	if (holder__of_access(step, &slot))
		add_writers(slice, id, step, slot, kind);
}

static struct slice slice__of(struct dataflow *dataflow, const struct step *access)
{
	const struct routine *routine = dataflow->routine;
	struct slice slice = { .dataflow = dataflow, .nodes = TABLE_OF(struct node) };

	for (u32 i = 0; !dataflow->region && i < routine->steps.len && dataflow__spend(dataflow, 1);
	     i++) {
		const struct step *step = &routine->steps.items[i];

		if (step->kind == STEP_CALL && slice.recursive_calls.len < MAX_RECURSIVE_CALLS &&
		    (u64)step->value.constant == routine->steps.items->address)
			vec_push(&slice.recursive_calls, i);
	}
	table__intern(&slice.nodes, &(u32){ NO_ID });
	add_registers(&slice, 0, access, sum__registers(&access->access.address), EDGE_ADDRESS);
	for (u32 id = 1; id < MIN(slice.nodes.len, MAX_NODES); id++)
		add_inputs(&slice, id);
	slice.is_cut = slice.nodes.len > MAX_NODES;
	return slice;
}

/* Whether a path leads from one node to another: by an edge of `first`, and then those of `rest`.
 */
static bool leads_to(struct slice *slice, u32 from, u32 to, u32 first, u32 rest)
{
	AUTO_VEC vec_u32 pending = {};

	slice->searches++;
	vec_push(&pending, from);
	for (u32 kinds = first; pending.len; kinds = rest) {
		const struct node *node = node_at(slice, pending.items[--pending.len]);

		if (!dataflow__spend(slice->dataflow, 1 + node->edges.len))
			return false;
		vec_for_each(edge, &node->edges) {
			if (!(edge->kind & kinds) ||
			    node_at(slice, edge->to)->search == slice->searches)
				continue;
			if (edge->to == to)
				return true;
			node_at(slice, edge->to)->search = slice->searches;
			vec_push(&pending, edge->to);
		}
	}
	return false;
}

static bool is_on_cycle(struct slice *slice, u32 id)
{
	return leads_to(slice, id, id, ANY_EDGE, ANY_EDGE);
}

/* As in p += 8. */
static bool is_stride(struct slice *slice, u32 id)
{
	return step__is_offset(step_of(slice, id)) && step_of(slice, id)->value.constant &&
	       leads_to(slice, id, id, EDGE_COPY, EDGE_COPY);
}

/* A pointer that can also just advance walks an array, and only now and then moves to another. */
static bool is_link(struct slice *slice, u32 id)
{
	if (!leads_to(slice, id, id, EDGE_ADDRESS, ANY_EDGE))
		return false;
	for (u32 other = 1; other < slice->nodes.len; other++) {
		if (is_stride(slice, other) && leads_to(slice, id, other, EDGE_ADDRESS, ANY_EDGE) &&
		    leads_to(slice, other, id, ANY_EDGE, ANY_EDGE))
			return false;
	}
	return slice->dataflow->work_left;
}

/*
 * Whether it is made of sums alone, of which all that change from turn to turn are strides. The
 * longest of those times all factors bounds the address's own.
 */
static bool is_strided(struct slice *slice, const struct step *access)
{
	double longest = 0, factor = MAX(access->access.address.scale, 1);

	for (u32 id = 1; id < slice->nodes.len; id++) {
		const struct step *step = step_of(slice, id);

		if (step->kind != STEP_SUM || (!step__is_offset(step) && is_on_cycle(slice, id)))
			return false;
		factor *= MAX(fabs((double)step->value.scale), 1);
		if (is_stride(slice, id))
			longest = MAX(longest, fabs((double)step->value.constant));
	}
	return longest > 0 && longest * factor <= MAX_STRIDE_BYTES;
}

/* `varies` tells whether the address changes from one turn to the next. */
static struct dependence judge(struct dataflow *dataflow, const struct step *access, bool *varies)
{
	CLEANUP(slice__free) struct slice slice = slice__of(dataflow, access);
	const struct node *own =
		table__find(&slice.nodes, &(u32){ access - dataflow->routine->steps.items });

	if (own && is_link(&slice, table__id(&slice.nodes, own)))
		return (struct dependence){ DEPENDENCE_LINK, access->address, false };
	*varies = false;
	for (u32 id = 1; id < slice.nodes.len; id++) {
		if (is_link(&slice, id))
			return (struct dependence){ DEPENDENCE_PAYLOAD,
						    step_of(&slice, id)->address, false };
		*varies = *varies || step_of(&slice, id)->kind == STEP_CALL ||
			  is_on_cycle(&slice, id);
	}
	if (slice.is_cut || !dataflow->work_left)
		return (struct dependence){};
	return (struct dependence){ .kind = DEPENDENCE_NONE,
				    .is_strided = is_strided(&slice, access) };
}

bool dependence__stays_near(const struct profile *profile, const struct typed_access *typed)
{
	const struct data_type *type = profile__type(profile, typed->type);

	return type && type->key.size <= SMALL_OBJECT_BYTES && typed->member &&
	       strchr(typed->member, '[') && !members__is_open_ended(profile, typed->type);
}

/*
 * The innermost loop that moves the address decides: the loads of one that scans an array overlap,
 * even if a loop around it got the array from a list.
 */
struct dependence dependence__at(struct dataflow *dataflow, u64 address, bool stays_near)
{
	const struct step *access = routine__step_at(dataflow->routine, address);
	CLEANUP(loops__free) struct loops loops = {};
	u32 moving_loops = stays_near ? 2 : 1;
	u64 reserve = dataflow->work_left - MIN(dataflow->work_left, WORK_PER_ACCESS);
	struct dependence found;
	size_t level;

	if (!access || !access->access.size || !dataflow->work_left)
		return (struct dependence){};
	if (access->access.is_repeated)
		return (struct dependence){ .kind = DEPENDENCE_NONE, .is_strided = true };
	dataflow->work_left -= reserve;
	loops = loops__around(dataflow->routine, access->block);
	level = loops.members.len;
	dataflow__spend(dataflow, (level + 1) * dataflow->routine->blocks.len);
	do {
		bool varies = false;

		dataflow->region = level ? loops.members.items[--level] : NULL;
		found = judge(dataflow, access, &varies);
		moving_loops -= varies;
	} while (found.kind == DEPENDENCE_NONE && moving_loops && level);
	dataflow->region = NULL;
	dataflow->work_left += reserve;
	return found;
}
