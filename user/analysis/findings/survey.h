/* One event's samples that a view's filters accept, arranged once for all detectors. */
#pragma once

#include "analysis/dependence.h"
#include "analysis/sharing/sharing.h"
#include "hist/footprint.h"

/* No x86 TLB has as many entries for small pages. */
#define TLB_REACH (4096 * PAGE_BYTES)

enum pattern {
	PATTERN_NARROW, /* within the size of the L2 */
	PATTERN_STREAM, /* in order, which prefetchers follow */
	PATTERN_OTHER,	/* also where there are too few samples to tell */
};

/* An instruction of user code. */
struct site {
	u32 key; /* its location */
	struct totals totals;
	vec_access accesses; /* by time */
	vec_access cold;     /* those to pages that are seldom sampled */
	enum pattern pattern;
	struct dependence dependence; /* known only where a finding could need it */
};

struct survey {
	const struct profile *profile;
	const struct event *event;
	const struct view *view;
	const struct sharing *sharing;	   /* of all events */
	struct totals whole;		   /* what overhead is a share of */
	double stands_for;		   /* the samples behind each access in the reservoir */
	VEC(const struct code_row *) rows; /* as they would be without stacks */
	struct table joined_rows;	   /* what those point to, if the event has stacks */
	vec_access accesses;		   /* by time, the kernel's too */
	struct table sites;		   /* those with accesses */
	vec_access scattered;		   /* the cold ones of the sites with PATTERN_OTHER */
};

struct survey survey__of(const struct profile *profile, const struct event *event,
			 const struct view *view);
void survey__free(struct survey *survey);

double survey__share(const struct survey *survey, const struct totals *totals);
/* An estimate of all the samples that some accesses stand for. */
struct totals survey__totals(const struct survey *survey, const vec_access *accesses);
/* The accesses of the costliest instruction among some, at its costliest place: one of them. */
const struct access *survey__typical(const struct survey *survey, const vec_access *accesses);
bool survey__is_chained(const struct survey *survey, const struct access *access);
bool survey__are_mostly_chained(const struct survey *survey, const vec_access *accesses);
struct footprint survey__lines(const struct survey *survey, const vec_access *accesses);
/* The same in whole pages of each process. */
struct footprint survey__pages(const struct survey *survey, const vec_access *accesses);
/* Whether one process has enough of those pages to fill any TLB. */
bool survey__fills_tlb(const struct survey *survey, const vec_access *accesses);

static inline const struct code_row *survey__row(const struct survey *survey,
						 const struct access *access)
{
	return event__code_row(survey->event, access->code_row);
}

/* NULL for the kernel's, and for those whose instruction a store did not keep. */
static inline const struct site *survey__site(const struct survey *survey,
					      const struct access *access)
{
	return table__find(&survey->sites, &survey__row(survey, access)->key.location);
}

static inline u32 survey__image(const struct survey *survey, const struct access *access)
{
	return profile__context(survey->profile, survey__row(survey, access)->key.context)
		->key.image;
}

static inline void accesses__append(vec_access *to, const vec_access *more)
{
	vec_for_each(access, more)
		vec_push(to, *access);
}

/* An instruction outside any known function is one by itself. */
static inline struct function_key function_key__of(const struct location *location)
{
	return (struct function_key){ location->has_function ? location->function
							     : location->address,
				      location->key.object };
}
