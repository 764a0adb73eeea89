/* What only hardware samples tell: walks of the page table, and another node's memory. */
#include <linux/perf_event.h>

#include "analysis/findings/coverage.h"
#include "analysis/findings/detectors.h"

#define LEAST_SHARE 20.0
/* Each is a measurement, so fewer will do than of timer samples. */
#define LEAST_MEASURED 50

/* A miss of the first level alone costs a few cycles. */
static bool walked_page_table(u64 data_src)
{
	u64 tlb = ((union perf_mem_data_src){ .val = data_src }).mem_dtlb;

	return (tlb & PERF_MEM_TLB_MISS) && !(tlb & PERF_MEM_TLB_HIT) &&
	       (tlb & (PERF_MEM_TLB_L2 | PERF_MEM_TLB_WK));
}

/* AMD calls the cache of another core complex remote too, so only memory counts. */
static bool came_from_other_node(u64 data_src)
{
	union perf_mem_data_src source = { .val = data_src };

	if (source.mem_lvl & PERF_MEM_LVL_MISS)
		return false;
	return (source.mem_lvl & (PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2)) ||
	       (source.mem_remote && (source.mem_lvl_num == PERF_MEM_LVLNUM_RAM ||
				      source.mem_lvl_num == PERF_MEM_LVLNUM_PMEM));
}

/* Adds a finding without a sentence, if the samples that `matches` accepts are enough for one. */
static struct finding *tally(const struct survey *survey, bool (*matches)(u64 data_src),
			     vec_access *accesses, vec_finding *found)
{
	const struct code_row *costliest = NULL;
	struct totals totals = {};
	struct finding *finding;

	vec_for_each(row, &survey->rows) {
		if (!matches((*row)->key.data_src))
			continue;
		totals__add(&totals, &(*row)->totals);
		if (!costliest || totals__cost(&(*row)->totals) > totals__cost(&costliest->totals))
			costliest = *row;
	}
	if (totals.samples < LEAST_MEASURED || survey__share(survey, &totals) < LEAST_SHARE)
		return NULL;
	vec_for_each(access, &survey->accesses) {
		if (matches(survey__row(survey, *access)->key.data_src))
			vec_push(accesses, *access);
	}
	finding = finding__new(found, survey, totals.samples, survey__share(survey, &totals));
	finding__locate(finding, survey, costliest, UNKNOWN_PLACE);
	finding__locate_typical(finding, survey, accesses);
	if (totals.weighed)
		finding__put_real(finding, "local_weight",
				  event__mean_weight(survey->event, &totals));
	return finding;
}

static struct phrase spread_of(struct finding *finding, const struct survey *survey,
			       const vec_access *accesses)
{
	struct footprint lines = survey__lines(survey, accesses);
	struct phrase phrase = {};

	if (footprint__is_wide(&lines, &survey->profile->info))
		snprintf(phrase.text, sizeof(phrase.text), ", over %.256s",
			 finding__footprint(finding, survey, &lines).text);
	return phrase;
}

void detect_tlb_bound(const struct survey *survey, vec_finding *found)
{
	AUTO_VEC vec_access accesses = {};
	AUTO_VEC vec_mapping index = {};
	struct finding *finding = tally(survey, walked_page_table, &accesses, found);
	struct phrase spread;

	if (!finding)
		return;
	spread = spread_of(finding, survey, &accesses);
	finding__say(finding, "TLB-bound: accesses to %s, led by %s, miss every level of the TLB%s",
		     finding__data(finding).text, finding__code(finding).text, spread.text);
	index = coverage__index(survey->profile);
	finding->remedy = coverage__remedy(&index, survey, &accesses);
}

void detect_remote_numa(const struct survey *survey, vec_finding *found)
{
	AUTO_VEC vec_access accesses = {};
	struct finding *finding = tally(survey, came_from_other_node, &accesses, found);
	struct phrase spread;

	if (!finding)
		return;
	spread = spread_of(finding, survey, &accesses);
	finding__say(finding,
		     "Remote NUMA access: accesses to %s, led by %s, go to another node's memory%s",
		     finding__data(finding).text, finding__code(finding).text, spread.text);
}
