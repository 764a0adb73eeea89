/*
 * An instruction is judged by its own footprint. Those whose samples are too few for that, as in an
 * unrolled loop, are judged together if they are in one function and touch one variable or region.
 */
#include "hist/time_split.h"

#include "hist/footprint.h"
#include "profile/slim.h"

struct pool_key {
	u64 function;
	u32 object;
	u32 place;
};

/* Of an instruction's accesses in the reservoir. */
struct tally {
	u32 all;
	u32 decided;
	double wide;
};

static const struct code_row_key *code_of(const struct hist *hist, const struct access *access)
{
	return &event__code_row(hist->event, access->code_row)->key;
}

static double wide_share(const struct hist *hist, const struct footprint *footprint)
{
	return footprint__is_wide(footprint, &hist->profile->info)
		       ? footprint__cold_share(footprint)
		       : 0;
}

static bool is_decided(const struct hist *hist, const struct footprint *footprint)
{
	const struct capture_info *info = &hist->profile->info;
	double one_process = (double)footprint->per_process / (double)MAX(footprint->at_least, 1);

	return footprint__is_wide(footprint, info) ||
	       (footprint->bytes && footprint->bound != BOUND_LOWER &&
		(double)footprint->bytes * one_process <= (double)footprint__wide_bytes(info));
}

static u32 pool_of(const struct hist *hist, struct table *pools, const struct access *access)
{
	const struct location *at =
		profile__location(hist->profile, code_of(hist, access)->location);

	if (!at->has_function)
		return NO_ID;
	return table__intern_id(pools,
				&(struct pool_key){ at->function, at->key.object, access->place });
}

/* Fills in the tallies, which are by location. */
static void judge_accesses(const struct hist *hist, struct tally *tallies)
{
	const struct reservoir *reservoir = &hist->event->reservoir;
	AUTO_FREE u32 *pools = alloc__resize(NULL, reservoir->accesses.len, sizeof(*pools));
	CLEANUP(table__free) struct table keys = SET_OF(struct pool_key);
	CLEANUP(footprints__free)
	struct footprints own = footprints__of_instructions(hist->profile, hist->event);
	CLEANUP(footprints__free)
	struct footprints pooled = footprints__empty(hist->profile, hist->event);

	for (size_t i = 0; i < reservoir->accesses.len; i++) {
		const struct access *access = &reservoir->accesses.items[i];
		u32 location = code_of(hist, access)->location;
		struct footprint footprint = footprints__at(&own, location);

		tallies[location].all++;
		tallies[location].decided += is_decided(hist, &footprint);
		tallies[location].wide += wide_share(hist, &footprint);
		pools[i] = is_decided(hist, &footprint) ? NO_ID : pool_of(hist, &keys, access);
		footprints__add(&pooled, pools[i], access);
	}
	footprints__estimate(&pooled, SIZE_MAX);
	for (size_t i = 0; i < reservoir->accesses.len; i++) {
		struct tally *tally =
			&tallies[code_of(hist, &reservoir->accesses.items[i])->location];
		struct footprint footprint = footprints__at(&pooled, pools[i]);

		tally->decided += is_decided(hist, &footprint);
		tally->wide += wide_share(hist, &footprint);
	}
}

struct time_split time_split__of(const struct hist *hist)
{
	AUTO_FREE struct tally *tallies =
		alloc__zeroed(hist->profile->locations.len, sizeof(*tallies));
	struct time_split split = { .other = hist__share(hist, &hist->other),
				    .kernel = hist__share(hist, &hist->kernel) };

	judge_accesses(hist, tallies);
	table_for_each(struct code_row, row, &hist->event->code_rows) {
		const struct location *at = profile__location(hist->profile, row->key.location);
		/* What unrelated functions touch together says nothing of any. */
		const struct tally *tally = location__is_folded(at) && !at->has_function
						    ? &(struct tally){}
						    : &tallies[row->key.location];
		double wide = MIN(tally->wide / MAX(tally->all, 1), 1);

		if (row->key.flags & CODE_KERNEL)
			continue;
		split.wide += wide * hist__share(hist, &row->totals);
		split.narrow += (1 - wide) * hist__share(hist, &row->totals);
		split.unknown += (1 - (double)tally->decided / MAX(tally->all, 1)) *
				 hist__share(hist, &row->totals);
	}
	return split;
}
