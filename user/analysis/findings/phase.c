/* Scattered or contended accesses in only a part of a run, in whose rest work went on. */
#include "analysis/findings/detectors.h"
#include "analysis/findings/stretches.h"

/* Of the whole run. It is far more while it lasts. */
#define LEAST_PHASE_OVERHEAD 5.0
#define LEAST_CALM_SHARE 0.25
/* As parts of a process's life; see is_start_up(). */
#define SET_UP_STARTS_BY 0.25
#define READING_STARTS_BY 0.1
#define READING_ENDS_BY (1.0 / 3)

struct cost {
	const char *name;
	vec_access accesses;
	bool is_scattered;
};

static vec_access within(const struct survey *survey, const vec_access *accesses,
			 const struct stretches *stretches)
{
	vec_access inside = {};

	vec_for_each(access, accesses) {
		if (stretches__hold(stretches, survey, *access))
			vec_push(&inside, *access);
	}
	return inside;
}

static bool has_stores(const struct survey *survey, const vec_access *accesses)
{
	size_t stores = 0;

	vec_for_each(access, accesses) {
		const struct code_row_key *code = &survey__row(survey, *access)->key;

		stores += (code->data_src & DATA_SRC_STORE) || (code->flags & CODE_WRITES_BACK);
	}
	return stores * 100 >= accesses->len;
}

/* A program starts by building its data. What only reads must be earlier to pass for that. */
static bool is_start_up(const struct survey *survey, const struct cost *cost,
			struct stretch stretch)
{
	AUTO_VEC vec_access inside =
		within(survey, &cost->accesses, &(struct stretches){ { stretch }, 1 });
	double start, end;

	if (!stretch__in_life(stretch, survey, survey__typical(survey, &inside), &start, &end))
		return false;
	if (cost->is_scattered && has_stores(survey, &inside))
		return start < SET_UP_STARTS_BY;
	return start < READING_STARTS_BY && end < READING_ENDS_BY;
}

/* How many CPUs can have been busy in the stretches, going by the accesses. */
static double parallelism(const struct survey *survey, const struct stretches *stretches)
{
	CLEANUP(table__free) struct table threads = SET_OF(u32), cpus = SET_OF(u16);

	vec_for_each(access, &survey->accesses) {
		if (!stretches__hold(stretches, survey, *access))
			continue;
		table__intern(&threads, &(*access)->tid);
		table__intern(&cpus, &(*access)->cpu);
	}
	return MIN(threads.len, cpus.len);
}

/*
 * The least share of the samples that was other work, outside the stretches. A program that sleeps
 * there has none, and nor has one that only sets up: that is the kernel's faults, and streams. Code
 * that touches no memory leaves no times, so it is what the stretches have no room for.
 */
static double calm_share(const struct survey *survey, const struct stretches *stretches)
{
	const struct event *event = survey->event;
	double whole = MAX(event__even_samples(event, &survey->whole), 1);
	struct totals kernel = event__flagged_totals(event, CODE_KERNEL);
	double seen = 0, streams = 0, room, user;

	vec_for_each(access, &survey->accesses) {
		const struct site *site = survey__site(survey, *access);

		if (!site || stretches__hold(stretches, survey, *access))
			continue;
		if (site->pattern == PATTERN_STREAM &&
		    (survey__row(survey, *access)->key.data_src & DATA_SRC_STORE))
			streams += survey->stands_for / whole;
		else
			seen += survey->stands_for / whole;
	}
	if (!event->counts_time || view__has_filters(survey->view))
		return seen;
	room = (double)stretches__length(stretches) * parallelism(survey, stretches) /
	       (double)MAX(survey->whole.period, 1);
	user = 1 - event__even_samples(event, &kernel) / whole;
	return MAX(seen, user - room - streams);
}

static struct stretches without_start_up(const struct survey *survey, const struct cost *cost,
					 const struct stretches *all)
{
	struct stretches later = {};

	for (size_t i = 0; i < all->len; i++) {
		if (!is_start_up(survey, cost, all->items[i]))
			later.items[later.len++] = all->items[i];
	}
	return later;
}

static void judge(const struct survey *survey, const struct cost *cost, vec_finding *found)
{
	struct stretches all = stretches__of(survey, &cost->accesses);
	struct stretches later = without_start_up(survey, cost, &all);
	AUTO_VEC vec_access inside = within(survey, &cost->accesses, &later);
	struct totals totals = survey__totals(survey, &inside);
	struct finding *finding;
	struct phrase when;

	if (inside.len < LEAST_SAMPLES || survey__share(survey, &totals) < LEAST_PHASE_OVERHEAD ||
	    (cost->is_scattered && !survey__fills_tlb(survey, &inside)) ||
	    calm_share(survey, &all) < LEAST_CALM_SHARE)
		return;
	finding = finding__new(found, survey, totals.samples, survey__share(survey, &totals));
	finding->inferred = survey->event->kind == EVENT_STALL;
	finding__locate_typical(finding, survey, &inside);
	if (cost->is_scattered) {
		struct footprint lines = survey__lines(survey, &inside);

		finding__footprint(finding, survey, &lines);
	}
	when = stretches__tell(&later, survey, finding);
	finding__say(finding, "A cost in part of the run: %s accesses to %s, led by %s, held%s",
		     cost->name, finding__data(finding).text, finding__code(finding).text,
		     when.text);
}

void detect_phase(const struct survey *survey, vec_finding *found)
{
	CLEANUP(table__free) struct table lines = SET_OF(u64);
	AUTO_VEC vec_access contended = {};

	contention__lines(survey, &lines);
	vec_for_each(access, &survey->accesses) {
		if (table__find(&lines, &(u64){ (*access)->address & grain__mask(GRAIN_LINE) }))
			vec_push(&contended, *access);
	}
	judge(survey, &(struct cost){ "contended", contended, false }, found);
	judge(survey, &(struct cost){ "widely scattered", survey->scattered, true }, found);
}
