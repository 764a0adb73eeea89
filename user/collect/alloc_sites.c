#include "collect/alloc_sites.h"

#include "collect/wrappers.h"
#include "profile/stacks.h"

#define MAX_SITES (1 << 18)

struct alloc_site {
	struct alloc_site_key {
		u64 offset;
		u64 object;
	} key;
	struct binary *file;
	u64 samples;
	bool is_in_allocator;	      /* so the outermost call was missed */
	bool is_in_allocator_library; /* so what it maps is an arena, or a library */
	bool is_beside_malloc;	      /* in one file */
};

void alloc_sites__init(struct alloc_sites *sites, struct resolver *resolver,
		       const struct patcher *patcher)
{
	*sites = (struct alloc_sites){ resolver, patcher, .all = TABLE_OF(struct alloc_site) };
}

void alloc_sites__free(struct alloc_sites *sites)
{
	table__free(&sites->all);
}

struct code_site alloc_record__code(const struct alloc_record *record, struct resolver *resolver,
				    u64 address)
{
	return resolver__code(resolver,
			      processes__at(&resolver->processes, record->pid, record->time),
			      address, false, (struct time_range){ record->time, record->time });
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
				  u64 address)
{
	struct code_site code = alloc_record__code(record, sites->resolver, address);
	struct alloc_site_key key = { code.offset, code.object };
	struct alloc_site *site = table__find(&sites->all, &key);

	if (!site && sites->all.len < MAX_SITES) {
		site = table__intern(&sites->all, &key);
		site->file = code.file;
		classify(site, sites->patcher, code.file);
	}
	return site;
}

u32 alloc_sites__of(struct alloc_sites *sites, const struct alloc_record *record)
{
	struct alloc_site *site;

	if (record->change == ALLOC_MAP_STACK)
		return SITE_NONE;
	site = record->site ? site_at(sites, record, record->site) : NULL;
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

u32 alloc_sites__of_caller(struct alloc_sites *sites, const struct alloc_record *record,
			   u64 return_address)
{
	const struct alloc_site *site = site_at(sites, record, return_address);

	return site ? table__id(&sites->all, site) : SITE_LEFT_OUT;
}

u32 alloc_sites__charge(struct alloc_sites *sites, u32 id)
{
	struct alloc_site *site = table__at(&sites->all, id);
	struct profile *profile = sites->resolver->profile;
	struct location_key location = { site->key.offset, site->key.object, RETURN_ADDRESS };
	u32 callers = profile__add_cut(profile, sites->skips_wrappers ? CUT_FOLDED : CUT_NONE);

	site->samples++;
	return profile__add_frame(profile, profile__add_location(profile, &location), callers);
}

static bool looks_like_wrapper(const struct alloc_site *site)
{
	enum frame_role role = ROLE_SITE;
	u64 address;

	if (wrappers__find_call(site->file, site->key.offset, &address))
		role = wrappers__judge(site->file, address, &(struct callee_frame){}).role;
	return role == ROLE_WRAPPER || role == ROLE_LIBRARY;
}

bool alloc_sites__has_wrapper(const struct alloc_sites *sites, u64 samples)
{
	table_for_each(struct alloc_site, site, &sites->all) {
		if (site->samples >= samples && looks_like_wrapper(site))
			return true;
	}
	return false;
}
