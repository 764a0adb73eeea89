/* The calls that allocate, numbered as they come. The profile gets only those that have samples. */
#pragma once

#include "collect/patcher.h"
#include "resolve/resolver.h"

struct alloc_sites {
	struct resolver *resolver;
	const struct patcher *patcher;
	struct table all;
	bool skips_wrappers;
};

void alloc_sites__init(struct alloc_sites *sites, struct resolver *resolver,
		       const struct patcher *patcher);
void alloc_sites__free(struct alloc_sites *sites);

/* What was at a code address when a record was made. */
struct code_site alloc_record__code(const struct alloc_record *record, struct resolver *resolver,
				    u64 address);

/* The site of a record that gains memory, or SITE_NONE or SITE_LEFT_OUT. */
u32 alloc_sites__of(struct alloc_sites *sites, const struct alloc_record *record);
/* The site of a call further out in such a record's stack, or SITE_LEFT_OUT. */
u32 alloc_sites__of_caller(struct alloc_sites *sites, const struct alloc_record *record,
			   u64 return_address);
/*
 * Counts a sample for a site, and gives the site as a stack of the profile. That is one frame, so
 * that it is the same however it was reached. With -g a mark stands for its callers.
 */
u32 alloc_sites__charge(struct alloc_sites *sites, u32 site);
/* Whether a site with at least so many samples looks like a wrapper. */
bool alloc_sites__has_wrapper(const struct alloc_sites *sites, u64 samples);
