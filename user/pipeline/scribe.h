/*
 * Gives each window of a continuous run the names that its store lacks, in bounded memory. It
 * runs on the thread that takes a live sampler's deliveries.
 */
#pragma once

#include "pipeline/live_sampler.h"
#include "store/archive.h"

struct scribe;

/* Keeps all that reads sampled files away from an open store's. Call it before sampling starts. */
void scribe__protect_store(const char *path);

/* `open_limit` is the live sampler's. The options must outlast it. */
struct scribe *scribe__new(const struct load_options *options, u32 open_limit);
void scribe__free(struct scribe **pointer);

/* Takes a delivery's loans. Its windows must be described before the next is accepted. */
void scribe__accept(struct scribe *scribe, struct delivery *delivery);
/*
 * Names a window, and fills in `details` for archive__append(). Symbols, instructions, variables
 * and containers always get done. Lines, types and functions' code get about `allowance`
 * nanoseconds of CPU time, the hottest first; the rest waits for a window that samples it again.
 */
void scribe__describe(struct scribe *scribe, struct profile *window, struct archive *archive,
		      u64 allowance, vec_u8 *details);
