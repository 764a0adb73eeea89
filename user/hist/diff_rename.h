/* How the programs and libraries of two runs differ. */
#pragma once

#include "profile/profile.h"

#define COMM_CHARACTERS (COMM_LENGTH - 1)

struct rename {
	const char *old, *new; /* the program's two names; both are NULL unless it was renamed */
	/* Each of these holds hashes of names. */
	struct table overloaded;    /* that several C++ functions of one run share */
	struct table rebuilt;	    /* of files that differ between the runs */
	struct table uneven;	    /* of files for which one run has more symbols */
	struct table uneven_source; /* likewise, source lines */
	const char *uneven_example;
};

struct rename rename__find(const struct profile *old, const struct profile *new);
void rename__free(struct rename *rename);
