/* What a profile is asked only after it has its names: any function's code, and its source. */
#pragma once

#include "arch/arch.h"
#include "enrich/kernel_code.h"
#include "enrich/names.h"

struct finder {
	struct enricher enricher;
	vec_u32 looked_for;	   /* by object: whether a recording's file has been */
	struct kernel_code kernel; /* only a live run reads it */
	bool *mere_frames;	/* by location, once it completes a profile: these need no code */
	struct table described; /* the functions that have all that can be had */
};

/* `binaries` are those that named the profile, or else empty and with a search. */
void finder__init(struct finder *finder, struct profile *profile, struct binaries *binaries);
void finder__free(struct finder *finder);

/* Gives all locations their source lines, for the columns with COLUMN_SOURCE. It reads DWARF. */
void finder__add_source_lines(struct finder *finder);
/* Gives types to the data of some locations, or of all if they are NULL. */
void finder__type_accesses(struct finder *finder, const u32 *locations, size_t count);
/* The same, and to all variables, which can take the DWARF of further objects. */
void finder__add_types(struct finder *finder, const u32 *locations, size_t count);
/* Both, and the code of each sampled function: all that a store needs. */
void finder__complete(struct finder *finder);

/* The file of an object, or NULL. */
struct binary *finder__binary(struct finder *finder, u32 id);
/*
 * The function that starts at an address, or NULL; good until the next call. `bits` is that of its
 * sampled instructions, or 0; it is filled in from the file.
 */
const struct function_code *finder__code(struct finder *finder, u32 object, u64 start, int *bits);
/* The function around an address, which need have no samples. */
bool finder__function(struct finder *finder, u32 object, u64 address, struct name *name,
		      u64 *start);
/* The instruction at a location, in its own bytes or in `buffer`. Its size is 0 if there is none.
 */
struct code_bytes finder__instruction(struct finder *finder, const struct location *at,
				      u8 buffer[MAX_INSTRUCTION_BYTES]);
/* What a slot of the GOT holds, if that is an address in its own object. */
bool finder__slot_target(struct finder *finder, u32 object, u64 slot, u64 *target);
