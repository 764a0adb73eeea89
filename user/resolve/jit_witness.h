/*
 * Which line of a JIT map a sample belongs to. A map has no times and no removals, so the evidence
 * is when lines were seen to appear, and what code was seen at the sampled addresses.
 */
#pragma once

#include "arch/arch.h"
#include "resolve/jit_source.h"

#define WITNESS_BYTES 32

/* The code at a sampled address, as it was when a line, or none yet, stood for it. */
struct witness {
	struct witness_key {
		u64 address;
		u64 line; /* 0 while it waits for one */
	} key;
	u64 meaning;	 /* of the line; or, while it waits, a hash of its code */
	u64 outdated;	 /* while it waits: the line of the code that it has replaced, or 0 */
	u64 confirmed;	 /* when its code was last seen */
	u64 changed;	 /* when other code was first seen, or 0 */
	u32 instruction; /* a hash of the one that ran, or 0 */
	u8 byte_count;	 /* 0 if the memory could not be read */
	u8 bytes[WITNESS_BYTES];
};

struct witnesses {
	struct jit_source source;
	struct table all;
	u32 limit;
	u32 next_check;
	u32 settled_readings;
};

/* Both are 0 if it can never be known. */
struct testimony {
	u64 line;
	u64 waiting;	  /* the meaning of the witness that waits for a line */
	bool is_in_doubt; /* several lines may be meant */
};

/* `ran` has only its address, unless the source knows the instruction. */
struct testimony witnesses__ask(struct witnesses *witnesses, const struct processes *processes,
				struct time_range times, struct code_bytes ran);
/* Sees whether the code of so many more witnesses is still there. */
void witnesses__check(struct witnesses *witnesses, u32 count);

/* `line` is that of the witness's code, or 0 if the line that it had has turned out wrong. */
typedef void verdict_visitor(void *context, const struct witness *witness, u64 line);
/*
 * Holds the witnesses against the lines that have come since. With `is_due`, no more can be waited
 * for, and code that changed with no new line keeps its line if the map can be taken as complete.
 */
void witnesses__settle(struct witnesses *witnesses, bool is_due, bool is_snapshot,
		       verdict_visitor *visit, void *context);
