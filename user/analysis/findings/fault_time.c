/*
 * A page-fault storm, from the time that the kernel's functions take. Without call chains, only
 * some of those are surely at work for a fault.
 */
#include "analysis/findings/detectors.h"
#include "analysis/findings/storm.h"
#include "base/text.h"

#define LEAST_ENTRY_PERCENT 2.0
#define LEAST_PERCENT 15.0
/* A short-lived command is mostly faults, and nobody waits for it. */
#define LEAST_TIME (100 * NS_PER_MS)
/* Helpers also serve system calls, so they count for at most this many times the rest. */
#define MOST_HELP 3
#define MOST_PERCENT_OF_START_UP 50.0

enum role {
	ROLE_NONE,
	ROLE_ENTRY, /* takes the exception; MAP_POPULATE does the rest without it */
	ROLE_HANDLER,
	ROLE_NEW_PAGE,
	ROLE_COPY,
	ROLE_FILE,
	ROLE_HELPER,
	ROLE_FORK,
	ROLES,
};

/* Prefixes, since compilers and versions add endings. The first that fits counts. */
static const struct {
	enum role role;
	const char *const *names;
} functions[] = {
#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })
	{ ROLE_ENTRY, NAMES("asm_exc_page_fault", "exc_page_fault", "do_user_addr_fault") },
	{ ROLE_HANDLER,
	  NAMES("handle_mm_fault", "handle_pte_fault", "lock_vma_under_rcu", "lock_mm_and_find_vma",
		"page_add_new_anon_rmap", "folio_add_new_anon_rmap") },
	{ ROLE_NEW_PAGE, NAMES("do_anonymous_page", "do_pte_missing", "alloc_anon_folio") },
	{ ROLE_COPY, NAMES("do_wp_page", "wp_page_", "ptep_clear_flush") },
	{ ROLE_FILE, NAMES("filemap_map_pages", "filemap_fault", "next_uptodate_", "do_set_pte",
			   "set_pte_range", "page_add_file_rmap", "folio_add_file_rmap") },
	{ ROLE_FORK, NAMES("copy_page_range", "copy_pte_range", "copy_present_pte") },
	{ ROLE_NONE, NAMES("copy_page_to_iter", "copy_page_from_iter") },
	{ ROLE_HELPER,
	  NAMES("clear_page", "post_alloc_hook", "prep_new_page", "kernel_init_", "init_pages_",
		"copy_page", "copy_mc_", "memcpy", "alloc_pages", "alloc_frozen_pages",
		"vma_alloc_folio", "get_page_from_freelist", "rmqueue", "mem_cgroup_charge",
		"charge_memcg", "try_charge_memcg", "get_mem_cgroup_from_mm",
		"memcg1_commit_charge", "count_memcg_events", "mod_memcg_lruvec_state",
		"mod_node_page_state", "lruvec_stat_mod_folio", "lru_cache_add", "folio_add_lru",
		"pagevec_lru_add", "flush_tlb_", "native_flush_tlb_one_user", "error_entry",
		"sync_regs", "native_irq_return_iret",
		"swapgs_restore_regs_and_return_to_usermode") },
#undef NAMES
};

struct known_role {
	const char *key;
	enum role role;
};

struct path {
	struct table roles;
	struct totals totals[ROLES];
	const struct code_row *busiest;
};

static enum role look_up(const char *symbol)
{
	symbol += strspn(symbol, "_");
	array_for_each(group, functions) {
		for (const char *const *name = group->names; *name; name++) {
			if (text__starts_with(symbol, *name))
				return group->role;
		}
	}
	return ROLE_NONE;
}

static enum role role_of(struct path *path, const struct survey *survey, const struct code_row *row)
{
	const char *symbol = profile__location(survey->profile, row->key.location)->symbol;
	u32 count = path->roles.len;
	struct known_role *known;

	if (!(row->key.flags & CODE_KERNEL))
		return ROLE_NONE;
	if (!symbol)
		return ROLE_HELPER;
	known = table__intern(&path->roles, &symbol);
	if (path->roles.len > count)
		known->role = look_up(symbol);
	return known->role;
}

static void sum_roles(struct path *path, const struct survey *survey)
{
	const struct totals *whole = &survey->whole;
	u64 restarts = survey->event->verdicts[VERDICT_RESTART];

	vec_for_each(row, &survey->rows) {
		enum role role = role_of(path, survey, *row);

		totals__add(&path->totals[role], &(*row)->totals);
		if (role != ROLE_NONE &&
		    (!path->busiest || (*row)->totals.period > path->busiest->totals.period))
			path->busiest = *row;
	}
	/* These are the timer's ticks that a fault's return held back. No filter can tell whose. */
	if (!view__has_filters(survey->view))
		totals__add(&path->totals[ROLE_ENTRY],
			    &(struct totals){
				    .samples = restarts,
				    .period = (u64)(MIN(event__case_share(survey->event,
									  VERDICT_RESTART, whole),
							1) *
						    (double)MIN(whole->period, INT64_MAX)) });
}

static struct totals fault_totals(const struct path *path)
{
	struct totals sum = {}, help = path->totals[ROLE_HELPER];

	for (enum role role = ROLE_ENTRY; role < ROLE_HELPER; role++)
		totals__add(&sum, &path->totals[role]);
	help.samples = MIN(help.samples, MOST_HELP * sum.samples);
	help.period = MIN(help.period, MOST_HELP * sum.period);
	totals__add(&sum, &help);
	return sum;
}

/* A first write to a page that was only read is a copy too, of the zero page. */
static enum fault_cause cause_of(const struct path *path, const struct survey *survey)
{
	const struct totals *totals = path->totals;
	u32 image = profile__context(survey->profile, path->busiest->key.context)->key.image;
	u64 entry = totals[ROLE_ENTRY].period;

	/* Without the kernel's names. */
	if (!totals[ROLE_HANDLER].samples)
		return CAUSE_UNKNOWN;
	if (totals[ROLE_FILE].period > entry / 2)
		return CAUSE_FILE;
	if (totals[ROLE_COPY].period < entry / 25)
		return CAUSE_FIRST_TOUCH;
	if (totals[ROLE_FORK].samples || storm__forks(survey->profile, image))
		return CAUSE_COPY_ON_WRITE;
	return CAUSE_UNKNOWN;
}

static bool is_storm(const struct path *path, const struct survey *survey)
{
	struct totals totals = fault_totals(path);

	return path->busiest && totals.samples >= LEAST_SAMPLES &&
	       survey__share(survey, &totals) >= LEAST_PERCENT &&
	       survey__share(survey, &path->totals[ROLE_ENTRY]) >= LEAST_ENTRY_PERCENT &&
	       (!survey->event->counts_time || totals.period >= LEAST_TIME);
}

/* The kernel's own accesses tell when. */
static vec_access accesses_in(struct path *path, const struct survey *survey)
{
	vec_access accesses = {};

	vec_for_each(access, &survey->accesses) {
		enum role role = role_of(path, survey, survey__row(survey, *access));

		if (role != ROLE_NONE && role != ROLE_FORK)
			vec_push(&accesses, *access);
	}
	return accesses;
}

static void judge(struct path *path, const struct survey *survey, vec_finding *found)
{
	AUTO_VEC vec_access accesses = accesses_in(path, survey);
	struct stretches stretches = stretches__of(survey, &accesses);
	struct totals totals = fault_totals(path);
	double overhead = survey__share(survey, &totals);
	struct finding *finding;
	const char *cause;
	struct phrase when;

	if (overhead < MOST_PERCENT_OF_START_UP &&
	    storm__is_start_up(survey, &accesses, &stretches))
		return;
	finding = finding__new(found, survey, totals.samples, overhead);
	finding->inferred = true;
	finding__put_text(finding, "comm",
			  profile__context(survey->profile, path->busiest->key.context)->key.comm);
	cause = storm__explain(finding, cause_of(path, survey));
	when = stretches__tell(&stretches, survey, finding);
	finding__say(
		finding,
		"Page-fault storm: the kernel is busy with faults%s%s%s (-e faults shows where)",
		cause, *when.text ? "," : "", when.text);
}

/* Such an event tells the same, and where. */
static bool has_fault_event(const struct profile *profile)
{
	vec_for_each(event, &profile->events) {
		if (event__counts_faults(*event))
			return true;
	}
	return false;
}

void detect_fault_time(const struct survey *survey, vec_finding *found)
{
	const struct event *event = survey->event;
	struct path path = { .roles = TABLE_OF(struct known_role) };

	if (!(event->counts_time || strstr(event->name, "cycles")) ||
	    has_fault_event(survey->profile))
		return;
	sum_roles(&path, survey);
	if (is_storm(&path, survey))
		judge(&path, survey, found);
	table__free(&path.roles);
}
