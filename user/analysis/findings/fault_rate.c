/* A page-fault storm, from the faults themselves. Their cost is not measured, but their rate is. */
#include <math.h>

#include "analysis/findings/detectors.h"
#include "analysis/findings/storm.h"

/* On one CPU. A fault takes a microsecond or more, so this is 2% of its time or more. */
#define STORM_RATE 20000.0
#define LEAST_FAULTS 20000
#define LEAST_PART_OF_RUN 0.01
#define SHORTEST_SLICE (10.0 * NS_PER_MS)
#define ACCESSES_PER_SLICE 10

struct slice {
	struct slice_key {
		u64 number, cpu;
	} key;
	double faults;
};

struct storm {
	vec_access accesses;
	struct totals totals;
	double cpu_seconds; /* that it lasted */
};

static bool is_many(const struct totals *totals)
{
	return totals->samples >= LEAST_SAMPLES && totals->period >= LEAST_FAULTS;
}

static double faults_behind(const struct survey *survey, const struct access *access)
{
	return survey->stands_for *
	       event__access_period(survey->event, survey__row(survey, access));
}

static struct slice *slice_of(struct table *slices, const struct access *access, u64 length)
{
	return table__intern(slices, &(struct slice_key){ access->time / length, access->cpu });
}

/* The faults in those slices of a CPU's time that have many. */
static struct storm find_storm(const struct survey *survey)
{
	CLEANUP(table__free) struct table slices = TABLE_OF(struct slice);
	double each = (double)survey__totals(survey, &survey->accesses).period /
		      (double)MAX(survey->accesses.len, 1);
	double length = fmax(SHORTEST_SLICE,
			     fmin(ACCESSES_PER_SLICE * each / STORM_RATE, 1e6) * NS_PER_SECOND);
	double many = STORM_RATE * length / NS_PER_SECOND;
	struct storm storm = {};

	vec_for_each(access, &survey->accesses)
		slice_of(&slices, *access, (u64)length)->faults += faults_behind(survey, *access);
	vec_for_each(access, &survey->accesses) {
		if (slice_of(&slices, *access, (u64)length)->faults >= many)
			vec_push(&storm.accesses, *access);
	}
	table_for_each(struct slice, slice, &slices)
		storm.cpu_seconds += slice->faults >= many ? length / NS_PER_SECOND : 0;
	storm.totals = survey__totals(survey, &storm.accesses);
	return storm;
}

/* A page that no child has any more is not copied, but still faults once after each fork. */
static bool repeats_with_forks(const struct storm *storm, u64 pages, u32 forks)
{
	double rounds = (double)storm->totals.period / (double)MAX(pages, 1);

	return forks && rounds > 1.5 && rounds > 0.5 * forks && rounds < 1.5 * forks + 1;
}

static enum fault_cause cause_of(const struct survey *survey, const struct storm *storm, u64 pages)
{
	const struct access *typical = survey__typical(survey, &storm->accesses);
	u32 forks = storm__forks(survey->profile, survey__image(survey, typical));
	size_t count = storm->accesses.len, flushed = 0, in_files = 0;

	vec_for_each(access, &storm->accesses) {
		flushed += (survey__row(survey, *access)->key.flags & CODE_AFTER_FLUSH) != 0;
		in_files +=
			profile__place(survey->profile, (*access)->place)->key.kind == PLACE_FILE;
	}
	/* Before the fork, the parent may have touched each page for the first time. */
	if ((forks && flushed > count / 4) || repeats_with_forks(storm, pages, forks))
		return CAUSE_COPY_ON_WRITE;
	if (in_files > count / 2)
		return CAUSE_FILE;
	if (flushed > count / 4 || (survey->event->imported && forks))
		return CAUSE_UNKNOWN;
	return CAUSE_FIRST_TOUCH;
}

static void judge(const struct survey *survey, const struct storm *storm, vec_finding *found)
{
	struct stretches stretches = stretches__of(survey, &storm->accesses);
	struct footprint pages = survey__pages(survey, &storm->accesses);
	enum fault_cause cause = cause_of(survey, storm, pages.bytes / PAGE_BYTES);
	double rate = (double)storm->totals.period / storm->cpu_seconds;
	struct finding *finding;
	const char *why;
	struct phrase when;

	if (cause != CAUSE_COPY_ON_WRITE &&
	    storm__is_start_up(survey, &storm->accesses, &stretches))
		return;
	finding = finding__new(found, survey, MIN(storm->totals.samples, survey->whole.samples),
			       survey__share(survey, &storm->totals));
	finding->inferred = cause != CAUSE_UNKNOWN;
	finding__locate_typical(finding, survey, &storm->accesses);
	finding__footprint(finding, survey, &pages);
	finding__put_real(finding, "faults_per_second", rate);
	why = storm__explain(finding, cause);
	when = stretches__tell(&stretches, survey, finding);
	finding__say(finding, "Page-fault storm in %s, led by %s: %s faults per CPU second%s%s%s",
		     finding__data(finding).text, finding__code(finding).text,
		     units__count((u64)rate).text, why, *when.text ? "," : "", when.text);
}

/* A perf.data that was recorded or read without addresses has no times, only the mean rate. */
static void judge_mean_rate(const struct survey *survey, double seconds, vec_finding *found)
{
	struct totals totals = {};
	struct finding *finding;

	vec_for_each(row, &survey->rows)
		totals__add(&totals, &(*row)->totals);
	if (!is_many(&totals) || seconds <= 0 || (double)totals.period < STORM_RATE * seconds)
		return;
	finding = finding__new(found, survey, totals.samples, survey__share(survey, &totals));
	finding__put_real(finding, "faults_per_second", (double)totals.period / seconds);
	storm__explain(finding, CAUSE_UNKNOWN);
	finding__say(finding, "Page-fault storm: %s faults a second",
		     units__count((u64)((double)totals.period / seconds)).text);
}

void detect_fault_rate(const struct survey *survey, vec_finding *found)
{
	double seconds = (double)event__duration(survey->event, survey->profile) / NS_PER_SECOND;
	struct storm storm;

	if (!event__counts_faults(survey->event))
		return;
	storm = find_storm(survey);
	if (!survey->accesses.len)
		judge_mean_rate(survey, seconds, found);
	else if (is_many(&storm.totals) && storm.cpu_seconds >= LEAST_PART_OF_RUN * seconds)
		judge(survey, &storm, found);
	vec_free(&storm.accesses);
}
