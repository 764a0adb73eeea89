/*
 * From Linux 6.19, a sample's callchain may end in a cookie, and its user part follow in a record
 * of its own when the task leaves the kernel. Such a sample waits here for it.
 */
#pragma once

#include "perfdata/format.h"
#include "perfdata/recording.h"

#define CONTEXT_USER ((u64)-512)
#define CONTEXT_USER_DEFERRED ((u64)-640)

struct deferred {
	VEC(struct waiting_sample *) waiting;
	VEC(struct waiting_sample *) ready;
	size_t next_ready;
	size_t bytes;
	u64 given_up; /* samples that had to make room */
};

static inline bool deferred__is_needed(const struct recorded_sample *sample)
{
	struct cursor chain = sample->callchain;

	return chain.left >= 16 && cursor__take(&chain, chain.left - 16) &&
	       cursor__unsigned(&chain, 8) == CONTEXT_USER_DEFERRED;
}

void deferred__free(struct deferred *deferred);
/* Keeps a copy of a sample that needs it. */
void deferred__add(struct deferred *deferred, const struct recorded_item *item);
/* Makes the samples ready that have waited for this record. */
void deferred__complete(struct deferred *deferred, struct raw_record record);
/* Makes a thread's samples ready as they are; for NO_ID, all. */
void deferred__release(struct deferred *deferred, u32 tid);
/* A sample that is ready, which lasts until the next call; or NULL. */
const struct recorded_item *deferred__next(struct deferred *deferred);
