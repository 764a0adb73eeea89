/* Tries a source for real, on a pointer chase inside memtrace itself. */
#pragma once

#include "arch/chase.h"
#include "collect/collector.h"
#include "collect/sources.h"

/* Nodes linked into one cycle, in an order that no prefetcher follows. */
struct chain {
	struct chase_node *nodes;
	size_t bytes;
};

/* `bytes` is a power of two. */
bool chain__make(struct chain *chain, size_t bytes, struct error *error);
void chain__free(struct chain *chain);

struct trial {
	enum source_id source; /* no group */
	u64 enough_samples;    /* it ends at this many, or at `cpu_time` */
	u64 cpu_time;
};

/* Fills `collection`, short of names. Fails with the reason, and what to do. */
bool trial__run(const struct trial *trial, const struct chain *chain, struct collection *collection,
		struct error *error);
/* The set of sources that a group such as `auto` stands for here; 0 if it cannot be had. */
u32 trial__expand(enum source_id group);
