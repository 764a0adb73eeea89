/* The calls that allocate, numbered as they come. The profile gets only those that have samples. */
#pragma once

#include "collect/chain_judge.h"
#include "collect/patcher.h"

struct alloc_sites {
	struct resolver *resolver;
	const struct patcher *patcher;
	struct table all;
	bool skips_wrappers;
	struct chain_judge judge;
	u64 cut_samples; /* in blocks whose walks were cut */
};

void alloc_sites__init(struct alloc_sites *sites, struct resolver *resolver,
		       const struct patcher *patcher);
/* For -g: from now on the probes walk past allocator wrappers. */
void alloc_sites__skip_wrappers(struct alloc_sites *sites, struct unwinder *unwinder,
				const struct programs *programs);
void alloc_sites__free(struct alloc_sites *sites);

/*
 * The site of a record that gains memory, or SITE_NONE or SITE_LEFT_OUT. `size` is that of the
 * ring's whole record, whose question is answered even if the block is not wanted.
 */
u32 alloc_sites__of(struct alloc_sites *sites, const struct alloc_record *record, size_t size,
		    bool is_wanted);
/*
 * Counts a sample for a site, and gives the site as a stack of the profile. That is one frame, so
 * that it is the same however it was reached. With -g a mark stands for its callers.
 */
u32 alloc_sites__charge(struct alloc_sites *sites, u32 id);
/* Tells of the samples whose blocks had their stacks cut. */
void alloc_sites__add_notes(const struct alloc_sites *sites);
