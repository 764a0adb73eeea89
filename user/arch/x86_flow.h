/* The inside of struct flow. */
#pragma once

#include "arch/x86_insn.h"

/* The origin of an edge from a jump table, a call or another function. */
#define FROM_ELSEWHERE UINT32_MAX

/* A branch; both ends are offsets into the flow. */
struct edge {
	u32 target;
	u32 origin;
};

struct flow {
	u64 start;
	u32 size;
	int bits;
	u8 *bytes;
	u8 *boundaries;		/* a bit for each byte that starts an instruction */
	VEC(struct edge) edges; /* by target */
	bool is_function;
	bool has_hidden_targets; /* it jumps through a table that could not be read */
};

/* False if no instruction starts there. */
bool flow__decode(const struct flow *flow, u64 address, struct insn *insn);
/* The instruction that ends at `address`. */
bool flow__decode_before(const struct flow *flow, u64 address, struct insn *insn);
/* The edges that lead to `address`: returns how many, and the first. */
size_t flow__edges_to(const struct flow *flow, u64 address, const struct edge **first);

static inline bool flow__is_target(const struct flow *flow, u64 address)
{
	const struct edge *first;

	return flow__edges_to(flow, address, &first) > 0;
}
