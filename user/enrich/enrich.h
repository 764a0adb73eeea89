/* Fills in a profile's names, lines and instructions, once for each location and place. */
#pragma once

#include "profile/profile.h"
#include "symbols/binaries.h"
#include "symbols/kallsyms.h"

/* Which instructions get the types of their data, and with them their source lines. */
enum typing {
	TYPING_NONE,
	TYPING_FINDINGS, /* the hottest, whose functions' code is also kept */
	TYPING_HOTTEST,	 /* the same, and the report shows their types */
	TYPING_ALL,
};

struct enricher {
	struct profile *profile;
	struct binaries *binaries;
	struct kallsyms *kallsyms;
	bool keeps_code; /* it also copies the functions that have samples */
	bool skips_disassembly;
	bool skips_kernel;
	bool wants_source;
	enum typing typing;
	bool streams;	 /* it is called for each sample, so readers of DWARF stay */
	bool fills_gaps; /* the profile is from a store, and keeps the names that it has */

	struct table names; /* a function has many locations, and demangling is slow */
	vec_u32 unsourced;  /* locations that are yet to get their lines */
	vec_u8 location_typing, place_typing; /* by number: how far each has got */
	u32 locations_done;
	u32 places_done;
};

struct enricher enricher__of(struct profile *profile, struct binaries *binaries,
			     struct kallsyms *kallsyms);
void enricher__free(struct enricher *enricher);
/* The file of an object, or NULL. */
struct binary *enricher__binary(const struct enricher *enricher, u32 object);
/* Names one location, out of turn. */
void enricher__name(struct enricher *enricher, u32 location);
/* Names only the kernel's locations, from the one with this number on. */
void enrich__kernel(struct profile *profile, struct binaries *binaries, struct kallsyms *kallsyms,
		    u32 first);
/* Does all that the profile has gained since the last call. */
void enricher__catch_up(struct enricher *enricher);

typedef void location_visitor(void *context, const u32 *locations, size_t count);
/*
 * Gives the `unsourced` locations their lines, and any queued types, one object at a time, so that
 * only one's DWARF is in memory. The optional `visit` gets each object's while it is.
 */
void enricher__add_source(struct enricher *enricher, location_visitor *visit, void *context);
