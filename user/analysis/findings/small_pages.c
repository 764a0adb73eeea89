/* Accesses in no order, over more small pages than a TLB holds. */
#include "analysis/findings/coverage.h"
#include "analysis/findings/detectors.h"

/* Only a part of such time goes to the TLB. */
#define LEAST_SCATTERED_OVERHEAD 20.0

/* A heap can be many mappings, and a server many processes. */
struct program {
	const char *key; /* its name */
	vec_access accesses;
};

static void describe(struct finding *finding, const struct survey *survey, const vec_mapping *index,
		     const vec_access *accesses, const struct footprint *lines)
{
	const struct access *typical = finding__locate_typical(finding, survey, accesses);
	const struct paging *paging = coverage__find(index, survey, typical);
	struct phrase spread = finding__footprint(finding, survey, lines);
	const char *sparse = lines->bytes < TLB_REACH ? ", but in more pages than a TLB holds" : "";

	/* No miss of the TLB was seen. */
	finding->inferred = true;
	finding__put_count(finding, "resident_bytes", paging->resident_bytes);
	finding__put_count(finding, "huge_bytes", paging->huge_bytes);
	finding__put_real(finding, "huge_percent", paging__huge_percent(paging));
	finding__say(finding,
		     "Wide footprint on small pages: %s are spread over %s%s; the costliest, %s, "
		     "touches %s, whose mapping (%s) is %.0f%% in huge pages",
		     survey__are_mostly_chained(survey, accesses) ? "dependent loads" : "accesses",
		     spread.text, sparse, finding__code(finding).text, finding__data(finding).text,
		     wording__bytes(paging->resident_bytes).text, paging__huge_percent(paging));
	finding->remedy = coverage__remedy(index, survey, accesses);
}

static void judge(const struct survey *survey, const vec_mapping *index, const vec_access *accesses,
		  vec_finding *found)
{
	struct totals totals = survey__totals(survey, accesses);
	double overhead = survey__share(survey, &totals);
	struct footprint lines;

	if (accesses->len < LEAST_SAMPLES || overhead < LEAST_SCATTERED_OVERHEAD ||
	    !survey__fills_tlb(survey, accesses))
		return;
	lines = survey__lines(survey, accesses);
	if (footprint__is_wide(&lines, &survey->profile->info))
		describe(finding__new(found, survey, totals.samples, overhead), survey, index,
			 accesses, &lines);
}

/* Dependent loads have a finding of their own, and do not add up with others to outrank it. */
static void keep_chains_apart(const struct survey *survey, vec_access *accesses)
{
	size_t kept = 0;

	if (!survey__are_mostly_chained(survey, accesses))
		return;
	vec_for_each(access, accesses) {
		if (survey__is_chained(survey, *access))
			accesses->items[kept++] = *access;
	}
	accesses->len = kept;
}

void detect_small_pages(const struct survey *survey, vec_finding *found)
{
	CLEANUP(table__free) struct table programs = TABLE_OF(struct program);
	AUTO_VEC vec_mapping index = coverage__index(survey->profile);

	vec_for_each(access, &survey->scattered) {
		const struct paging *paging = coverage__find(&index, survey, *access);
		struct program *program;

		if (!paging || paging__is_mostly_huge(paging))
			continue;
		program = table__intern(&programs,
					&survey->profile->images.items[paging->image].comm);
		vec_push(&program->accesses, *access);
	}
	table_for_each(struct program, program, &programs) {
		keep_chains_apart(survey, &program->accesses);
		judge(survey, &index, &program->accesses, found);
		vec_free(&program->accesses);
	}
}
