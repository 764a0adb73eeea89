/* Fills in a profile's names and instructions, once for each location and place. */
#pragma once

#include "profile/profile.h"
#include "symbols/binaries.h"
#include "symbols/kallsyms.h"

struct enricher {
	struct profile *profile;
	struct binaries *binaries;
	struct kallsyms *kallsyms;
	bool keeps_code; /* it also copies the functions that have samples */
	bool skips_disassembly;

	struct table names; /* a function has many locations, and demangling is slow */
	u32 locations_done;
	u32 places_done;
};

struct enricher enricher__of(struct profile *profile, struct binaries *binaries,
			     struct kallsyms *kallsyms);
void enricher__free(struct enricher *enricher);
/* Does all that the profile has gained since the last call. */
void enricher__catch_up(struct enricher *enricher);
