#include "analysis/findings/detectors.h"

#define KIND(kind) (1U << (kind))
#define WITH_ACCESSES (KIND(EVENT_STALL) | KIND(EVENT_MEMORY))

static const struct {
	const char *kind;
	u32 events;
	detector *detect;
} detectors[] = {
	{ "false_sharing", WITH_ACCESSES, detect_false_sharing },
	{ "contended_atomic", WITH_ACCESSES, detect_contended_atomic },
	{ "dependent_loads", WITH_ACCESSES, detect_dependent_loads },
	{ "tlb_bound", KIND(EVENT_MEMORY), detect_tlb_bound },
	{ "remote_numa", KIND(EVENT_MEMORY), detect_remote_numa },
	{ "small_pages", WITH_ACCESSES, detect_small_pages },
	{ "fault_storm", KIND(EVENT_STALL) | KIND(EVENT_COUNTER), detect_fault_time },
	{ "fault_storm", KIND(EVENT_FAULTS) | KIND(EVENT_COUNTER), detect_fault_rate },
	{ "phase", WITH_ACCESSES, detect_phase },
};

static void free_finding(struct finding *finding)
{
	vec_for_each(evidence, &finding->evidence)
		free(evidence->text);
	vec_free(&finding->evidence);
}

/* Of equal ones, the earlier detector's stays ahead. */
static void rank(vec_finding *best, struct finding *finding)
{
	size_t place = vec_partition(best, it->overhead >= finding->overhead);

	vec_splice(best, place, 0, finding, 1);
	if (best->len > MAX_FINDINGS)
		free_finding(&best->items[--best->len]);
}

static void run_detectors(const struct survey *survey, vec_finding *best)
{
	array_for_each(entry, detectors) {
		AUTO_VEC vec_finding found = {};

		if (entry->events & KIND(survey->event->kind))
			entry->detect(survey, &found);
		vec_for_each(finding, &found) {
			finding->kind = entry->kind;
			rank(best, finding);
		}
	}
}

vec_finding findings__given(const struct sharing *sharing, const struct view *view)
{
	const struct profile *profile = sharing->profile;
	vec_finding best = {};

	vec_for_each(event, &profile->events) {
		CLEANUP(survey__free) struct survey survey = survey__of(profile, *event, view);

		survey.sharing = sharing;
		run_detectors(&survey, &best);
	}
	return best;
}

vec_finding findings__of(const struct profile *profile, const struct view *view)
{
	CLEANUP(sharing__free) struct sharing sharing = sharing__find(profile, view);

	return findings__given(&sharing, view);
}

void findings__free(vec_finding *findings)
{
	vec_for_each(finding, findings)
		free_finding(finding);
	vec_free(findings);
}

static u32 needs_of(enum event_kind kind)
{
	return kind == EVENT_MEMORY ? COLUMN_INSTRUCTION | COLUMN_DATA | COLUMN_PROCESS
				    : COLUMN_FUNCTION;
}

bool findings__are_known(const struct profile *profile, const struct view *view, bool for_programs)
{
	vec_for_each(event, &profile->events) {
		u32 read = view__needs(view, (*event)->kind, for_programs);
		u32 missing = needs_of((*event)->kind) & ~read;

		if (read & COLUMN_INSTRUCTION)
			missing &= ~COLUMN_FUNCTION;
		if ((*event)->imported && missing)
			return false;
	}
	return true;
}
