/* Finds what lies at an offset of a type. */
#pragma once

#include "profile/profile.h"

#define MAX_MEMBER_DEPTH 24
#define MAX_MEMBER_PATH 256
#define MAX_MEMBER_LEAVES 2

struct member_query {
	u64 offset;
	u64 stride; /* the offset varies by multiples of this; 0 if it is fixed */
	u32 type;
	u32 size; /* of the access; 0 if unknown */
	u64 bits; /* those of the access that matter; 0 if unknown */
	bool is_float, is_integer;
};

/* From the worst. */
enum member_fit {
	FIT_NONE,     /* padding, outside the type, or astride a member's end */
	FIT_MISTAKEN, /* a floating-point access to something else */
	FIT_PART,     /* some bytes of one member */
	FIT_SEVERAL,  /* it begins with one member, and goes on */
	FIT_EXACT,
};

struct member_match {
	enum member_fit fit;
	u64 offset;	/* with each index that varies as 0 */
	u64 grain;	/* the greatest common divisor of the elements of those arrays, or 0 */
	bool at_tail;	/* it is in the last two elements of a longer one */
	bool is_vague;	/* the path names a union, or several candidates */
	u32 leaf_count; /* of the scalar types that fit exactly; only the first few are kept */
	u32 leaves[MAX_MEMBER_LEAVES];
	/* The types that it is surely in, from the outermost, with the offset in each. */
	u32 depth;
	struct member_level {
		u32 type;
		u64 offset;
	} levels[MAX_MEMBER_DEPTH];
	char path[MAX_MEMBER_PATH]; /* as in struct typed_access */
};

/* False for FIT_NONE. */
bool members__find(const struct profile *profile, const struct member_query *query,
		   struct member_match *match);
/* Whether it ends with an array that is meant to go on past its end. */
bool members__is_open_ended(const struct profile *profile, u32 id);
