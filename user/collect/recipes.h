/* Makes the stall source's recipes, and keeps the kernel's table of them. */
#pragma once

#include "collect/programs.h"
#include "resolve/resolver.h"

struct recipes {
	struct programs *programs;
	struct resolver *resolver;
	struct table flows; /* of the functions lately decoded */
	size_t flow_bytes;
	struct table instructions; /* of code that is in no file; a code version numbers one */
	vec_u32 vacant;		   /* those of them that nothing refers to */
	u32 next_victim;
};

void recipes__init(struct recipes *recipes, struct programs *programs, struct resolver *resolver);
void recipes__free(struct recipes *recipes);

/* Does for a sample what BPF would have done with a recipe, and installs that recipe. */
struct sample recipes__complete(struct recipes *recipes, const struct raw_sample *raw);
/* Lets new instructions take the code versions that no recipe has had since the last call. */
void recipes__forget(struct recipes *recipes);
/* Where the instruction of a key is. Its code version helps to tell generated code apart. */
struct code_site recipes__site(const struct recipes *recipes, struct space *space,
			       const struct code_key *key, struct time_range times);
/* Gives a location the bytes of the instruction that its code version stands for. */
void recipes__fill_location(const struct recipes *recipes, struct location *location);
