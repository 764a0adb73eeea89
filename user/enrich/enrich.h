/* Fills in a profile's names and instructions, once for each location and place. */
#pragma once

#include "profile/profile.h"
#include "symbols/binaries.h"
#include "symbols/kallsyms.h"

void enrich__profile(struct profile *profile, struct binaries *binaries, struct kallsyms *kallsyms);
