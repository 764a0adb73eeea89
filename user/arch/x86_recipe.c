/* Decides which instruction, if any, a timer sample at some address was waiting for. */
#include "arch/x86_address.h"

/* With more ways into one instruction, no access among them could stand out. */
#define MAX_ARRIVALS 16
#define MAX_LOOP_LABELS 8

/* One way to arrive at the sampled instruction. */
struct arrival {
	u32 states; /* the flag states in which it is possible */
	u64 access; /* the address of the instruction that touched memory, if has_access */
	bool has_access;
	bool by_branch; /* the access is a compare that retired with its branch */
	bool loops;	/* it is taken on every turn of a loop, and the others only to enter */
	enum verdict otherwise;
};

struct arrivals {
	struct arrival items[MAX_ARRIVALS];
	size_t len;
};

static struct arrival arrival_by_branch(const struct flow *flow, const struct insn *branch,
					bool taken)
{
	struct arrival arrival = { .states = insn__flag_states(branch, taken),
				   .otherwise = taken ? VERDICT_BRANCH_TARGET : VERDICT_NO_ACCESS };
	struct insn compare;

	if (insn__is_conditional(branch) && !flow__is_target(flow, branch->address) &&
	    flow__decode_before(flow, branch->address, &compare) &&
	    insn__fuses_with_branch(&compare)) {
		arrival.has_access = arrival.by_branch = true;
		arrival.access = compare.address;
	}
	return arrival;
}

/* Whether the instruction is alignment after a jump or a return, which nothing ever runs. */
static bool is_dead_padding(const struct flow *flow, struct insn insn)
{
	for (int i = 0; i < 64 && insn__is_padding(&insn); i++) {
		if (flow__is_target(flow, insn.address) ||
		    !flow__decode_before(flow, insn.address, &insn))
			return false;
	}
	return !insn__falls_through(&insn);
}

static bool arrival_from_above(const struct flow *flow, u64 ip, struct arrival *arrival)
{
	struct insn previous;

	if (!flow__decode_before(flow, ip, &previous) || is_dead_padding(flow, previous))
		return false;
	*arrival = (struct arrival){ .states = ALL_FLAG_STATES, .otherwise = VERDICT_NO_ACCESS };
	if (insn__is_conditional(&previous)) {
		*arrival = arrival_by_branch(flow, &previous, false);
	} else if (insn__is_call(&previous)) {
		arrival->otherwise = VERDICT_RETURN;
	} else if (insn__is_slow_arithmetic(&previous)) {
		arrival->otherwise = VERDICT_SLOW_ARITHMETIC;
	} else {
		arrival->has_access = insn__access(&previous) != NULL;
		arrival->access = previous.address;
	}
	return true;
}

/* Whether `ip` lies in a loop that every branch to `ip` enters from outside, as gcc's while does.
 */
static bool is_entered_here(const struct flow *flow, u64 ip, const struct edge *edges, size_t count)
{
	u32 here = ip - flow->start;
	const struct edge *back = edges;

	do {
		if (back == flow->edges.items || edges - back == MAX_LOOP_LABELS)
			return false;
		back--;
	} while (back->origin == FROM_ELSEWHERE || back->origin < here);
	for (size_t i = 0; i < count; i++) {
		if (edges[i].origin == FROM_ELSEWHERE ||
		    (edges[i].origin >= back->target && edges[i].origin <= back->origin))
			return false;
	}
	return true;
}

/* False if there are too many. */
static bool list_arrivals(const struct flow *flow, u64 ip, struct arrivals *arrivals)
{
	const struct edge *edges;
	size_t count = flow__edges_to(flow, ip, &edges);

	if (count >= MAX_ARRIVALS)
		return false;
	arrivals->len = arrival_from_above(flow, ip, &arrivals->items[0]);
	if (arrivals->len && count)
		arrivals->items[0].loops = is_entered_here(flow, ip, edges, count);
	for (size_t i = 0; i < count; i++) {
		struct arrival *arrival = &arrivals->items[arrivals->len++];
		struct insn branch;

		*arrival = (struct arrival){ .states = ALL_FLAG_STATES,
					     .otherwise = VERDICT_BRANCH_TARGET };
		if (edges[i].origin != FROM_ELSEWHERE &&
		    flow__decode(flow, flow->start + edges[i].origin, &branch)) {
			*arrival = arrival_by_branch(flow, &branch, true);
			arrival->loops = branch.address >= ip;
		}
	}
	return true;
}

struct claim {
	const struct arrival *arrival;
	u32 certain;
	u32 likely;
	bool trust_address;
};

/* The flag states in which samples belong to one arrival's access. */
static struct claim claim_of(const struct arrivals *arrivals, const struct arrival *arrival)
{
	struct claim claim = { .arrival = arrival };
	u32 others = 0, other_loops = 0, other_accesses = 0;

	for (const struct arrival *other = arrivals->items; other < arrivals->items + arrivals->len;
	     other++) {
		if (other == arrival)
			continue;
		others |= other->states;
		other_loops |= other->loops ? other->states : 0;
		other_accesses |= other->has_access ? other->states : 0;
	}
	claim.certain = arrival->states & ~others;
	/*
	 * The way round a loop is the best suspect: the others are taken once for all its turns.
	 * With no loop here, a compare whose condition holds is.
	 */
	if (arrival->by_branch || arrival->loops)
		claim.likely = arrival->states & ~other_loops;
	if (!arrival->loops)
		claim.likely &= ~other_accesses;
	claim.trust_address = arrival->loops && !(claim.likely & other_accesses);
	return claim;
}

static int strength(const struct claim *claim)
{
	int states = __builtin_popcount(claim->certain | claim->likely);

	return states && claim->arrival && claim->arrival->loops ? states + 32 : states;
}

static struct claim best_claim(const struct arrivals *arrivals)
{
	struct claim best = {};

	for (size_t i = 0; i < arrivals->len; i++) {
		struct claim claim = claim_of(arrivals, &arrivals->items[i]);

		if (claim.arrival->has_access && strength(&claim) > strength(&best))
			best = claim;
	}
	return best;
}

static void charge(const struct flow *flow, const struct claim *claim, u64 ip, u64 bias,
		   struct recipe *recipe)
{
	struct insn access;

	if (!flow__decode(flow, claim->arrival->access, &access))
		return;
	address__describe(flow, &access, bias, true, recipe);
	recipe->access_offset = (s32)(access.address - ip);
	recipe->certain = flow->has_hidden_targets ? 0 : claim->certain;
	recipe->likely = claim->certain | claim->likely;
	recipe->likely_verdict = VERDICT_UNCERTAIN_PATH;
	if (claim->trust_address && !flow->has_hidden_targets)
		recipe->likely_verdict = MAX(recipe->verdict, VERDICT_INFERRED);
}

/* Picks the bytes that must stay as they are for the recipe to hold. */
static void add_proof(const struct flow *flow, u64 ip, struct recipe *recipe)
{
	u64 page = PAGE_DOWN(ip), access = ip + (s64)recipe->access_offset;
	u64 from = MAX(ip - MIN(ip, RECIPE_PROOF_BYTES / 2), flow->start);
	u64 to = ip + MIN(RECIPE_PROOF_BYTES / 2, flow->size - (ip - flow->start));
	struct insn insn;

	/* BPF cannot read a page that is not present, and only those that just ran surely are. */
	from = MAX(from, MIN(page, access));
	to = ip + MIN(to - ip, PAGE_BYTES - (ip - page));
	recipe->proof_back = ip - from;
	recipe->proof_length = to - from;
	memcpy(recipe->proof, flow->bytes + (from - flow->start), to - from);

	/* Code outside a known function can be rewritten, so its access must be among the bytes. */
	if (!flow->is_function && recipe->access_offset &&
	    (access < from || !flow__decode(flow, access, &insn) || insn__end(&insn) > to)) {
		recipe->certain = recipe->likely = 0;
		recipe->otherwise = VERDICT_BRANCH_TARGET;
	}
}

bool flow__recipe(const struct flow *flow, u64 ip, u64 bias, struct recipe *recipe)
{
	struct arrivals arrivals;
	struct insn sampled;

	*recipe = (struct recipe){ .ip = ip + bias, .otherwise = VERDICT_BRANCH_TARGET };
	if (!flow__decode(flow, ip, &sampled))
		return false;
	if (insn__is_repeated(&sampled)) {
		address__describe(flow, &sampled, bias, false, recipe);
		recipe->certain = ALL_FLAG_STATES;
	} else if (list_arrivals(flow, ip, &arrivals)) {
		struct claim claim = best_claim(&arrivals);

		if (arrivals.len == 1 && !flow__is_target(flow, ip))
			recipe->otherwise = arrivals.items[0].otherwise;
		if (claim.arrival)
			charge(flow, &claim, ip, bias, recipe);
	}
	add_proof(flow, ip, recipe);
	return true;
}
