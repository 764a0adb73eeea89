#include "collect/alloc_sites.h"

#include "profile/stacks.h"

#define MAX_SITES (1 << 18)

struct alloc_site {
	struct alloc_site_key {
		u64 offset;
		u32 object;
		u32 is_cut; /* it stands in for a caller that the walk did not reach */
	} key;
	bool is_in_allocator;	      /* so the outermost call was missed */
	bool is_in_allocator_library; /* so what it maps is an arena, or a library */
	bool is_beside_malloc;	      /* in one file */
};

void alloc_sites__init(struct alloc_sites *sites, struct resolver *resolver,
		       const struct patcher *patcher)
{
	*sites = (struct alloc_sites){ resolver, patcher, .all = TABLE_OF(struct alloc_site) };
}

void alloc_sites__skip_wrappers(struct alloc_sites *sites, struct unwinder *unwinder,
				const struct programs *programs)
{
	chain_judge__init(&sites->judge, sites->resolver, unwinder, programs->chains);
	sites->skips_wrappers = true;
	programs->control->walks_allocs = true;
}

void alloc_sites__free(struct alloc_sites *sites)
{
	chain_judge__free(&sites->judge);
	table__free(&sites->all);
}

static void classify(struct alloc_site *site, const struct patcher *patcher,
		     const struct binary *file)
{
	const struct allocator *allocator = file ? patcher__allocator(patcher, file) : NULL;

	if (!allocator)
		return;
	site->is_beside_malloc = allocator->has_malloc;
	site->is_in_allocator_library = allocator->has_malloc && !allocator->is_in_program;
	vec_for_each(function, &allocator->functions)
		site->is_in_allocator |= range__has(*function, site->key.offset - 1);
}

/* NULL if there are too many. */
static struct alloc_site *site_at(struct alloc_sites *sites, const struct alloc_record *record,
				  u64 address, bool is_cut)
{
	struct code_site code = alloc_record__code(record, sites->resolver, address);
	struct alloc_site_key key = { code.offset, code.object, is_cut };
	struct alloc_site *site = table__find(&sites->all, &key);

	if (!site && sites->all.len < MAX_SITES) {
		site = table__intern(&sites->all, &key);
		classify(site, sites->patcher, code.file);
	}
	return site;
}

static u32 innermost_site(struct alloc_sites *sites, const struct alloc_record *record)
{
	struct alloc_site *site;

	if (record->change == ALLOC_MAP_STACK)
		return SITE_NONE;
	site = record->site ? site_at(sites, record, record->site, false) : NULL;
	if (!site || site->is_in_allocator)
		return SITE_LEFT_OUT;
	/* Without its probes, the mappings of a program's own malloc look like any other. */
	if (record->change == ALLOC_MAP && site->is_beside_malloc &&
	    sites->patcher->heaps->only_mappings)
		return SITE_LEFT_OUT;
	return record->change == ALLOC_MAP && site->is_in_allocator_library
		       ? SITE_NONE
		       : table__id(&sites->all, site);
}

u32 alloc_sites__of(struct alloc_sites *sites, const struct alloc_record *record, size_t size,
		    bool is_wanted)
{
	u64 caller = size > sizeof(*record) ? chain_judge__caller(&sites->judge, record, size)
					    : record->site;
	u32 innermost = is_wanted ? innermost_site(sites, record) : SITE_LEFT_OUT;
	const struct alloc_site *site;

	if (innermost == SITE_LEFT_OUT || innermost == SITE_NONE || caller == record->site)
		return innermost;
	site = site_at(sites, record, caller ?: record->site, !caller);
	return site ? table__id(&sites->all, site) : SITE_LEFT_OUT;
}

u32 alloc_sites__charge(struct alloc_sites *sites, u32 id)
{
	const struct alloc_site *site = table__at(&sites->all, id);
	struct profile *profile = sites->resolver->profile;
	struct location_key location = { site->key.offset, site->key.object, RETURN_ADDRESS };
	u32 callers = profile__add_cut(profile, sites->skips_wrappers ? CUT_FOLDED : CUT_NONE);

	sites->cut_samples += site->key.is_cut;
	return profile__add_frame(profile, profile__add_location(profile, &location), callers);
}

void alloc_sites__add_notes(const struct alloc_sites *sites)
{
	if (sites->cut_samples)
		profile__note(sites->resolver->profile,
			      "For %" PRIu64 " of the samples, the block's stack was cut short "
			      "inside allocator wrappers: its site is the allocator's own caller.",
			      sites->cut_samples);
}
