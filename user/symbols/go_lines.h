/* Source lines and inlined calls from Go's table. Both are false for code that it has no line of.
 */
#pragma once

#include "profile/profile.h"
#include "symbols/binary.h"

bool go_lines__find(struct binary *binary, struct profile *profile, u64 address,
		    struct code_line *line);
/* Fills in the source members of a location. */
bool go_lines__fill(struct binary *binary, struct profile *profile, struct location *location);
