/* The steps of annotation__of(), in their order. */
#pragma once

#include "analysis/annotation.h"

/* A sampled location of the function. */
struct site {
	u64 address; /* in the annotation, which merged kernels can differ from */
	u32 location;
	u32 line;
};

typedef VEC(struct site) vec_site;

/* Makes the code lines, and gives each site its own. `sites` are sorted by address. */
void disassembly__fill(struct annotation *annotation, struct annotator *annotator, vec_site *sites);
/* `site_of` has, for each location of the profile, its site's number + 1, or 0. */
void tally__fill(struct annotation *annotation, const struct view *view, const vec_site *sites,
		 const u32 *site_of);
/* Puts source lines between them, which changes their numbers. */
void interleave__source(struct annotation *annotation, struct annotator *annotator);
