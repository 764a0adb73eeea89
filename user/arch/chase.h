/* Pointer chases whose every instruction is known, for checking a source against. */
#pragma once

#include "base/base.h"

#define CHASE_NODE_BYTES 64
#define CHASE_STEPS_PER_TURN 16

/* The loops use each member in one instruction only, so an address gives away a wrong one. */
struct chase_node {
	u64 unused;
	const struct chase_node *next[2]; /* both lead to the same node */
	u64 written[5];
};
_Static_assert(sizeof(struct chase_node) == CHASE_NODE_BYTES, "a cache line");

/* Each follows the links for `turns` > 0 turns, and returns where it got to. */
typedef struct chase_node *chase_loop(struct chase_node *node, u64 turns);

chase_loop chase__load;
chase_loop chase__store; /* also writes to every node */

struct chase_access {
	const char *instruction;
	u32 offset; /* in the node */
	bool is_store;
};

/* The access that an instruction's text stands for in those loops, or NULL. */
const struct chase_access *chase__access(const char *instruction);
