/* How a call asks for a block and gets it, also by way of tail calls. */
#pragma once

#include "collect/destination.h"
#include "collect/lineage.h"

/* The sets have a bit for each argument. */
struct handover {
	u8 sizes; /* those that decide the size; none if the function decides it */
	u8 out;	  /* the one that points to where the block is put; none if it is returned */
};

/* The function of a stack's next frame inwards. */
struct callee_frame {
	struct binary *file; /* NULL for the allocator itself */
	u64 start;
	struct handover handover;
};

/* Decodes the function around an address. NULL if it is too large to be a wrapper. */
struct routine *handover__decode(struct binary *file, u64 address);
/* Whether a step returns, or else whether it jumps to another function for good. */
bool handover__is_exit(struct binary *file, const struct routine *routine, const struct step *step,
		       const struct lineages *before, bool *is_tail_call);
/* Which of its arguments the function that a step calls, or jumps to, may return. */
u8 handover__passed_on(struct binary *file, const struct step *step);
bool handover__never_returns(struct binary *file, const struct step *call);

/* What a call that led to `callee` hands over, in the terms of that call's own arguments. */
struct handover handover__at(struct binary *file, const struct routine *routine,
			     const struct step *call, const struct lineages *before,
			     const struct callee_frame *callee);
/* The arguments of a call that point to something whose fields the callee sets. */
u8 handover__initialised(struct binary *file, const struct step *call);
