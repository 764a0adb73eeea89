#include "analysis/findings/survey.h"

#include <math.h>

#include "analysis/findings/patterns.h"
#include "base/sort.h"
#include "hist/hist.h"
#include "profile/event.h"
#include "profile/slim.h"
#include "profile/stacks.h"

struct counted {
	struct point key;
	double amount;
};

double survey__share(const struct survey *survey, const struct totals *totals)
{
	return fmin(100, event__share(survey->event, totals, &survey->whole));
}

static u64 scaled(const struct survey *survey, double amount)
{
	return (u64)fmin(amount * survey->stands_for + 0.5, 0x1p63);
}

struct totals survey__totals(const struct survey *survey, const vec_access *accesses)
{
	double period = 0, weight = 0, weighed = 0;

	vec_for_each(access, accesses) {
		period += event__access_period(survey->event, survey__row(survey, *access));
		weight += (*access)->weight;
		weighed += (*access)->weight != 0;
	}
	return (struct totals){ scaled(survey, (double)accesses->len), scaled(survey, period),
				scaled(survey, weight), scaled(survey, weighed) };
}

const struct access *survey__typical(const struct survey *survey, const vec_access *accesses)
{
	CLEANUP(table__free) struct table costs = TABLE_OF(struct counted);
	const struct access *typical = NULL;
	double most = 0;

	vec_for_each(access, accesses) {
		struct point key = { survey__row(survey, *access)->key.location, (*access)->place };
		struct counted *cost = table__intern(&costs, &key);

		cost->amount += MAX((*access)->weight, 1);
		if (cost->amount > most) {
			most = cost->amount;
			typical = *access;
		}
	}
	return typical;
}

bool survey__is_chained(const struct survey *survey, const struct access *access)
{
	const struct site *site = survey__site(survey, access);

	return site && dependence__is_chained(site->dependence);
}

bool survey__are_mostly_chained(const struct survey *survey, const vec_access *accesses)
{
	size_t chained = 0;

	vec_for_each(access, accesses)
		chained += survey__is_chained(survey, *access);
	return chained > accesses->len / 2;
}

struct footprint survey__lines(const struct survey *survey, const vec_access *accesses)
{
	return footprint__of(survey->profile, survey->event, accesses->items, accesses->len);
}

static struct point page_of(const struct survey *survey, const struct access *access)
{
	return (struct point){ survey__image(survey, access), PAGE_DOWN(access->address) };
}

struct footprint survey__pages(const struct survey *survey, const vec_access *accesses)
{
	AUTO_FREE struct point *pages = alloc__resize(NULL, accesses->len, sizeof(*pages));

	for (size_t i = 0; i < accesses->len; i++)
		pages[i] = page_of(survey, accesses->items[i]);
	return spread__estimate(pages, accesses->len, true);
}

bool survey__fills_tlb(const struct survey *survey, const vec_access *accesses)
{
	return survey__pages(survey, accesses).per_process >= TLB_REACH;
}

static u64 time_of(const void *access)
{
	return (*(const struct access *const *)access)->time;
}

static void join_row(struct survey *survey, const struct code_row *code)
{
	struct code_row_key key = code->key;
	struct code_row *joined;

	key.stack = 0;
	joined = table__intern(&survey->joined_rows, &key);
	totals__add(&joined->totals, &code->totals);
}

static void take_accepted(struct survey *survey)
{
	const struct event *event = survey->event;
	AUTO_FREE bool *accepted = alloc__zeroed(event->code_rows.len, sizeof(*accepted));
	bool has_stacks = event__has_stacks(event);

	table_for_each(struct code_row, code, &event->code_rows) {
		struct row row = { survey->profile, event, code, NULL };

		if (!hist__accepts(survey->view, &row))
			continue;
		accepted[table__id(&event->code_rows, code)] = true;
		if (has_stacks)
			join_row(survey, code);
		else
			vec_push(&survey->rows, code);
	}
	table_for_each(struct code_row, joined, &survey->joined_rows)
		vec_push(&survey->rows, joined);
	vec_for_each(access, &event->reservoir.accesses) {
		if (accepted[access->code_row])
			vec_push(&survey->accesses, access);
	}
	vec_sort_by(&survey->accesses, time_of);
}

static struct counted *samples_in_page(const struct survey *survey, struct table *pages,
				       const struct access *access)
{
	struct point page = page_of(survey, access);

	return table__intern(pages, &page);
}

static void gather_sites(struct survey *survey)
{
	CLEANUP(table__free) struct table pages = TABLE_OF(struct counted);
	/* Well above what a page gets if all samples are spread over just a TLB's reach. */
	double most = 2 + 4 * (double)survey->accesses.len * PAGE_BYTES / TLB_REACH;

	vec_for_each(access, &survey->accesses)
		samples_in_page(survey, &pages, *access)->amount++;
	vec_for_each(access, &survey->accesses) {
		const struct code_row_key *code = &survey__row(survey, *access)->key;
		struct site *site;

		if ((code->flags & CODE_KERNEL) ||
		    location__is_folded(profile__location(survey->profile, code->location)))
			continue;
		site = table__intern(&survey->sites, &code->location);
		vec_push(&site->accesses, *access);
		if (samples_in_page(survey, &pages, *access)->amount <= most)
			vec_push(&site->cold, *access);
	}
	vec_for_each(row, &survey->rows) {
		struct site *site = table__find(&survey->sites, &(*row)->key.location);

		if (site)
			totals__add(&site->totals, &(*row)->totals);
	}
}

static void find_scattered(struct survey *survey)
{
	table_for_each(struct site, site, &survey->sites) {
		if (site->pattern == PATTERN_OTHER)
			accesses__append(&survey->scattered, &site->cold);
	}
}

struct survey survey__of(const struct profile *profile, const struct event *event,
			 const struct view *view)
{
	struct survey survey = {
		.profile = profile,
		.event = event,
		.view = view,
		.whole = event__whole(event),
		.stands_for = (double)UINT32_MAX / MAX(event->reservoir.limit, 1),
		.joined_rows = TABLE_OF(struct code_row),
		.sites = TABLE_OF(struct site),
	};

	take_accepted(&survey);
	if (event->kind != EVENT_STALL && event->kind != EVENT_MEMORY)
		return survey;
	gather_sites(&survey);
	patterns__find(&survey);
	find_scattered(&survey);
	return survey;
}

void survey__free(struct survey *survey)
{
	table_for_each(struct site, site, &survey->sites) {
		vec_free(&site->accesses);
		vec_free(&site->cold);
	}
	table__free(&survey->sites);
	vec_free(&survey->rows);
	table__free(&survey->joined_rows);
	vec_free(&survey->accesses);
	vec_free(&survey->scattered);
}
