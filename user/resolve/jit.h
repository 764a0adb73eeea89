/*
 * Names for generated code. An address can hold one function after another, so a location's offset
 * is no address: it is that of a piece, which is one compilation, plus the distance into it.
 */
#pragma once

#include "resolve/jit_runtimes.h"
#include "resolve/jit_witness.h"

struct resolver;
struct code_site;

/* What a note would say of one image's map. */
struct jit_account {
	u32 key; /* its number in the profile */
	u32 pid, inner_pid;
	const struct jit_runtime *runtime;
	enum jit_state state;
	u64 malformed, first_damage;
	bool is_cut, is_buffered, has_doubts, keeps_frames, has_ended, is_continuous;
};

struct jit {
	VEC(struct jit_process *) processes;
	struct jit_process *recent;
	s64 date_offset; /* from a recording's times to nanoseconds since 1970 */
	u64 uses;
	u64 next_check;

	/* These are of the present profile. */
	struct table pieces;
	struct table accounts;
	struct table starts; /* of the functions whose code has been looked at */
	u64 code_bytes;
	u32 named_locations;
};

void jit__init(struct jit *jit);
void jit__free(struct jit *jit);
/* Forgets what belongs to the last profile. */
void jit__move_on(struct jit *jit);

/* Sets the offset and function of a site in generated code. `ran` may have only its address. */
void jit__locate(struct resolver *resolver, struct space *space, struct time_range times,
		 struct code_bytes ran, struct code_site *site);
/* Sets the function of a site in a stripped file, if the map has one there. */
void jit__locate_builtin(struct resolver *resolver, struct space *space, u64 address,
			 struct code_site *site);
/* Whether an image had a map by some time. */
bool jit__has_map(struct resolver *resolver, const struct space *space, u64 time);
/* Reads what the maps have gained. The more often, the better it knows when code was replaced. */
void jit__follow(struct resolver *resolver);
/* Lets go of the maps of images that had ended by a time before which no sample is to come. */
void jit__forget(struct resolver *resolver, u64 time);
/* Gives the locations that are new since the last call their addresses and names. */
void jit__name(struct resolver *resolver);
/* The profile has all its samples: names what can be named, and notes why the rest cannot. */
void jit__finish(struct resolver *resolver);
