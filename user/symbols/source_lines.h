/* Source lines and inlined calls. Go's are in its own table. A worker reads the DWARF, so bad DWARF
 * costs only its lines. */
#pragma once

#include "profile/profile.h"
#include "symbols/builds.h"

/*
 * Fills in the source members of locations whose addresses are those of the binary. The worker
 * stays for the next call, until build__stop_reader().
 */
void source_lines__fill(struct binary *binary, struct profile *profile, const u32 *locations,
			size_t count);
/* The same for bare addresses of one function. It leaves an item of `lines` alone if it learns
 * nothing of it. */
void source_lines__find(struct binary *binary, struct profile *profile, const vec_u64 *addresses,
			struct code_line *lines);
