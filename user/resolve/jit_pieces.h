/* The compilations that a profile's generated code is in, and their names. */
#pragma once

#include "resolve/resolver.h"

struct piece {
	struct piece_key {
		u64 offset; /* of its first byte */
		u64 object;
	} key;
	u64 identity;
	u64 start;	      /* the address of its first byte */
	u64 function;	      /* the same, unless it began as one address that waited for a name */
	const char *symbol;   /* NULL if it has none */
	const char *spelling; /* the map's own */
};

/* An entry of jit.starts. */
struct piece_start {
	struct function_key key;
	const char *spelling;
};

/* NULL if the profile has none with this identity. */
struct piece *pieces__find(struct jit *jit, u32 object, u64 identity);
struct piece *pieces__add(struct jit *jit, u32 object, u64 identity, u64 start);
/* In a file, each sampled offset is a piece. `distance` is from the line's start to the site. */
bool pieces__add_builtin(struct resolver *resolver, const struct jit_source *source,
			 const struct jit_line *line, const struct code_site *site, u64 distance);
/* Names a piece for a line, and keeps its code if the process can still be asked for that. */
void pieces__name(struct resolver *resolver, struct piece *piece, const struct jit_source *source,
		  u64 number);
