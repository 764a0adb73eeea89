/*
 * Two of n samples that are spread evenly over c cells share one with probability 1/c, so c is
 * about n(n-1)/2 over the colliding pairs. docs/footprint.md has the method and its limits.
 */
#include "hist/spread.h"

#include <math.h>

#include "base/sort.h"

#define LINE_SHIFT 6
#define PAGE_SHIFT 12
#define LINES_IN_PAGE (1 << (PAGE_SHIFT - LINE_SHIFT))
#define COARSEST_SHIFT 30
/* Samples in a cell that an earlier one was in: so many give an estimate, or at least a bound. */
#define REPEATS_TO_ESTIMATE 10
#define REPEATS_TO_BOUND 4
/* A cell is hot if an even spread would give fewer than so many cells with its count. */
#define HOT_CHANCE 0.05
/* Cells with a tenth of the samples each cannot hide the rest, if that is a twentieth. */
#define DOMINANT_PART 10
#define LEAST_COLD_PART 20

struct set {
	struct point *data; /* in order */
	size_t count;
	unsigned unit; /* the shift of the finest cell */
};

struct collisions {
	double pairs;
	size_t repeats;
};

static u64 position_of(const void *point)
{
	return ((const struct point *)point)->position;
}

static u64 space_of(const void *point)
{
	return ((const struct point *)point)->space;
}

static double pairs_of(size_t count)
{
	return (double)count * ((double)count - 1) / 2;
}

/* How many samples, from `start` on, are in its cell. */
static size_t run_at(const struct set *set, size_t start, unsigned shift)
{
	const struct point *first = &set->data[start], *next = first + 1;

	while (next < set->data + set->count && next->space == first->space &&
	       !((next->position ^ first->position) >> shift))
		next++;
	return next - first;
}

#define for_each_cell(at, run, set, shift) \
	for (size_t at = 0, run; at < (set)->count && (run = run_at(set, at, shift)); at += run)

static struct collisions collisions_in(const struct set *set, unsigned shift)
{
	struct collisions found = {};

	for_each_cell(at, run, set, shift) {
		found.pairs += pairs_of(run);
		found.repeats += run - 1;
	}
	return found;
}

/* The share of all pairs that are within one space. */
static double share_within_spaces(const struct set *set)
{
	double pairs = 0;

	for (size_t at = 0, start = 0; at < set->count; at++) {
		start = set->data[at].space == set->data[start].space ? start : at;
		pairs += (double)(at - start);
	}
	return pairs / pairs_of(set->count);
}

/* One member of an array of large structs leaves most lines of a coarse cell untouched. */
static double density_of(const struct set *set)
{
	const u64 line = 1 << LINE_SHIFT;
	size_t steps = 0;
	u64 stride = 0;

	for (size_t i = 1; i < set->count && (!stride || stride > line); i++) {
		u64 step = set->data[i].position - set->data[i - 1].position;

		if (!step || set->data[i].space != set->data[i - 1].space)
			continue;
		steps++;
		stride = greatest_common_divisor(stride, step);
	}
	if (set->unit != LINE_SHIFT || stride <= line || steps < FOOTPRINT_MIN_SAMPLES / 2)
		return 1;
	return (double)line / (double)stride;
}

/* The square root of a Poisson count has a standard deviation of 1/2. */
static double shifted_pairs(struct collisions found, double deviations)
{
	return found.pairs * pow(1 + deviations / 2 / sqrt((double)found.repeats), 2);
}

/* That their mean can be, with 95% confidence. */
static double most_pairs(struct collisions found)
{
	return found.repeats ? shifted_pairs(found, 2) + 1 : 3;
}

/* Every size of cell gives an upper bound. This is the one that is surely the lowest, or 0. */
static double tightest_bound(const struct set *set)
{
	double density = density_of(set), lowest = INFINITY, bytes = 0;

	for (unsigned shift = set->unit; shift <= COARSEST_SHIFT; shift++) {
		struct collisions found = collisions_in(set, shift);
		double cell = fmax(ldexp(density, (int)shift), ldexp(1, (int)set->unit));
		double likely, most;

		if (found.repeats < REPEATS_TO_BOUND)
			continue;
		likely = cell * pairs_of(set->count) / found.pairs;
		/* Three deviations, since each of the sizes has its chance to be wrong. */
		most = cell * pairs_of(set->count) / shifted_pairs(found, -3);
		if (most < lowest) {
			lowest = most;
			bytes = found.repeats < REPEATS_TO_ESTIMATE ? most : likely;
		}
		if (cell > lowest)
			break;
	}
	return bytes;
}

static u64 whole_units(double bytes, unsigned unit)
{
	return (u64)llround(fmax(ldexp(fmin(bytes, 0x1p62), -(int)unit), 1)) << unit;
}

static struct footprint estimate(const struct set *set)
{
	struct collisions finest = collisions_in(set, set->unit);
	double least = ldexp(pairs_of(set->count) / most_pairs(finest), (int)set->unit);
	double bytes = tightest_bound(set);
	enum footprint_bound bound =
		finest.repeats < REPEATS_TO_ESTIMATE ? BOUND_UPPER : BOUND_NONE;

	if (bytes == 0) {
		bound = BOUND_LOWER;
		bytes = least;
	}
	/* A single pass never returns to a line, however few there are. */
	least = fmin(least, bytes);
	return (struct footprint){
		.bytes = whole_units(bytes, set->unit),
		.at_least = whole_units(least, set->unit),
		.per_process = whole_units(least * share_within_spaces(set), set->unit),
		.bound = bound,
	};
}

static bool can_be_cold(size_t count, size_t of)
{
	return count >= FOOTPRINT_MIN_SAMPLES && count * LEAST_COLD_PART >= of;
}

/* The count in the cell of the sample at the lower quartile, of those in no dominant cell. */
static size_t usual_count(const u32 *cells_with, size_t samples)
{
	size_t cold = 0, passed = 0, count = 0;

	for (size_t i = 1; i * DOMINANT_PART < samples; i++)
		cold += i * cells_with[i];
	if (!can_be_cold(cold, samples))
		cold = samples;
	while (passed * 4 < cold) {
		count++;
		passed += count * cells_with[count];
	}
	return count;
}

/* Whether a cell could have so many of the samples, were they as even as the other pairs imply. */
static bool is_plausible(size_t count, double samples, double pairs)
{
	double mean = 2 * (pairs - pairs_of(count) + 1) / samples;
	double log_cells = log(samples / mean) - mean;

	for (size_t i = 1; i <= count; i++)
		log_cells += log(mean / (double)i);
	return (double)count < mean || log_cells > log(HOT_CHANCE);
}

/*
 * The most samples that a cell would have, were all as cold as those with one or two. Warm cells of
 * many counts make each other plausible, but hardly add to those.
 */
static size_t limit_by_singles(const u32 *cells_with, size_t samples)
{
	double cells = pow(sqrt(cells_with[2] + 1.0) + 1, 2), mean = 2 * cells / cells_with[1];
	size_t limit = 2;

	while (limit < samples && (cells *= mean / (double)(limit + 1)) > HOT_CHANCE)
		limit++;
	return limit;
}

/* The most samples that a cell can have and not be hot. `cells_with` is by count. */
static size_t hot_limit(const u32 *cells_with, size_t samples)
{
	size_t usual = usual_count(cells_with, samples), limit = MIN(16 * usual, samples);
	double kept = 0, pairs = 0;

	if (usual == 1 && samples > 2)
		limit = MIN(limit, limit_by_singles(cells_with, samples));
	for (size_t count = 1; count <= limit; count++) {
		kept += (double)count * cells_with[count];
		pairs += pairs_of(count) * cells_with[count];
	}
	for (; limit > 2 * usual; limit--) {
		if (cells_with[limit] && is_plausible(limit, kept, pairs))
			break;
		kept -= (double)limit * cells_with[limit];
		pairs -= pairs_of(limit) * cells_with[limit];
	}
	return limit;
}

/* Returns whether there were any. */
static bool drop_hot_cells(struct set *set, unsigned shift)
{
	AUTO_FREE u32 *cells_with = alloc__zeroed(set->count + 1, sizeof(*cells_with));
	size_t before = set->count, kept = 0, limit;

	for_each_cell(at, run, set, shift)
		cells_with[run]++;
	limit = hot_limit(cells_with, set->count);
	for_each_cell(at, run, set, shift) {
		if (run > limit)
			continue;
		memmove(&set->data[kept], &set->data[at], run * sizeof(*set->data));
		kept += run;
	}
	set->count = kept;
	return kept < before;
}

static size_t line_in_page(const struct point *point)
{
	return (point->position >> LINE_SHIFT) % LINES_IN_PAGE;
}

/* A walk in order waits most at the first line of each page, where prefetchers start anew. */
static bool drop_hot_offsets(struct set *set)
{
	AUTO_FREE u32 *cells_with = alloc__zeroed(set->count + 1, sizeof(*cells_with));
	size_t counts[LINES_IN_PAGE] = {}, before = set->count, limit;

	for (size_t i = 0; i < before; i++)
		counts[line_in_page(&set->data[i])]++;
	array_for_each(count, counts)
		cells_with[*count]++;
	limit = hot_limit(cells_with, before);
	set->count = 0;
	for (size_t i = 0; i < before; i++) {
		if (counts[line_in_page(&set->data[i])] <= limit)
			set->data[set->count++] = set->data[i];
	}
	return set->count < before;
}

/* A far looser bound from fewer samples is no reason to give up an estimate. */
static bool was_hidden(const struct footprint *cold, const struct footprint *all)
{
	bool is_loose = cold->at_least <= all->bytes && cold->bytes / 8 > all->bytes;
	bool is_larger = cold->bytes / 3 > all->bytes / 2 || cold->at_least / 2 > all->at_least;

	return is_larger && !(is_loose && all->bound == BOUND_NONE);
}

/* `rest` is what is left of `count` samples, of which `hot` were on hot lines. */
static void consider(const struct set *rest, size_t count, size_t hot, struct footprint *best)
{
	struct footprint cold;

	if (!can_be_cold(rest->count, count))
		return;
	cold = estimate(rest);
	cold.hot_samples = hot;
	if (was_hidden(&cold, best))
		*best = cold;
}

struct footprint spread__estimate(struct point *data, size_t count, bool in_pages)
{
	struct set set = { data, count, in_pages ? PAGE_SHIFT : LINE_SHIFT };
	struct footprint result = {};
	size_t hot;

	if (count < FOOTPRINT_MIN_SAMPLES)
		return result;
	sort__by_key(data, count, sizeof(*data), position_of);
	sort__by_key(data, count, sizeof(*data), space_of);
	result = estimate(&set);
	if (!in_pages && drop_hot_cells(&set, LINE_SHIFT))
		consider(&set, count, count - set.count, &result);
	/* Lines that are sampled once or twice each are seen to be hot only by their page. */
	if (drop_hot_cells(&set, PAGE_SHIFT))
		consider(&set, count, count - set.count, &result);
	hot = count - set.count;
	if (!in_pages && drop_hot_offsets(&set))
		consider(&set, count, hot, &result);
	result.samples = count;
	return result;
}
