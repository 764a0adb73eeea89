/* The cache-line bytes over which some of an event's samples are spread; for faults, the pages. */
#pragma once

#include "base/units.h"
#include "hist/spread.h"
#include "profile/event.h"

/* The L2 that is assumed where a profile has none: the largest of common x86 servers. */
#define ASSUMED_L2_BYTES (2ULL << 20)

typedef VEC(const struct access *) vec_access;

/* Of any accesses in the event's reservoir. */
struct footprint footprint__of(const struct profile *profile, const struct event *event,
			       const struct access *const *accesses, size_t count);

/* The footprints of numbered groups of an event's accesses. */
struct footprints {
	const struct profile *profile;
	const struct event *event;
	struct table groups;
	u32 done; /* the groups that have their estimate */
};

/* Each group has the number of its location. */
struct footprints footprints__of_instructions(const struct profile *profile,
					      const struct event *event);
/* Unknown for a group that has no accesses, or too few. */
struct footprint footprints__at(const struct footprints *footprints, u32 group);
void footprints__free(struct footprints *footprints);

/* The same in steps: add all accesses, then estimate until that returns true. */
struct footprints footprints__empty(const struct profile *profile, const struct event *event);
void footprints__add(struct footprints *footprints, u32 group, const struct access *access);
/* The number of a group, by an index below `groups.len`. */
u32 footprints__group(const struct footprints *footprints, u32 index);
/* Takes whole groups, until they make so many accesses. */
bool footprints__estimate(struct footprints *footprints, size_t accesses);

/*
 * For a row with these totals. If `stall` found no address for most of them, it becomes a lower
 * bound: they may have gone anywhere. A hardware sample that has none is no access.
 */
struct footprint footprint__of_row(struct footprint footprint, const struct event *event,
				   const struct totals *totals);

/* The L2 of the sampled CPU, or else ASSUMED_L2_BYTES. */
u64 footprint__wide_bytes(const struct capture_info *info);
/*
 * Whether the samples prove that one process spreads them over more than that. An upper bound
 * proves nothing by its size, so what is not wide may be either narrow or unknown.
 */
bool footprint__is_wide(const struct footprint *footprint, const struct capture_info *info);
/* The part of its samples, from 0 to 1, that `bytes` is of. The others are on a few hot lines. */
double footprint__cold_share(const struct footprint *footprint);
/* "~24M", "<1G" or ">8M"; "" if it is unknown. */
struct unit_text footprint__text(const struct footprint *footprint);
/* "upper", "lower" or NULL. */
const char *footprint__bound_name(const struct footprint *footprint);
