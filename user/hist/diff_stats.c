/*
 * Samples of unequal size are turned into the number of equal ones that would be as noisy. Those
 * counts then go through a G-test, which stays sound down to a handful of them.
 */
#include "hist/diff_stats.h"

#include <math.h>

#include "profile/event.h"

/* The chance that sampling alone makes any row of an event significant. */
#define FALSE_ALARM_RATE 0.01
/* In standard errors: a change is over the minimum effect with 95% confidence. */
#define EFFECT_MARGIN 1.645
/* Small rows are the least steady, so a minimum effect of 40% also asks for 2% of the whole. */
#define POINTS_PER_EFFECT 5.0
/* The mean square over the squared mean, where the samples' own sizes are not kept. */
#define VARIED_PERIOD_SPREAD 2.0
#define UNKNOWN_LATENCY_SPREAD 8.0
/* How much of a share's change the whole may explain, for the row still to count as its cause. */
#define EXPLAINED_BY_WHOLE 0.25

struct counts {
	double count[SIDES];
	double unit[SIDES]; /* the measure of one */
};

void amount__add(struct amount *sum, const struct amount *more)
{
	sum->samples += more->samples;
	sum->measure += more->measure;
	sum->squares += more->squares;
	sum->cost += more->cost;
}

double amount__latency_squares(const struct totals *totals, const struct latency *latency)
{
	const int last = LATENCY_BUCKETS - 1;
	double sum = (double)totals__cost(totals), left = sum, squares = 0;
	double if_equal = sum * sum / (double)MAX(totals->samples, 1);

	if (!totals->weighed)
		return if_equal;
	if (!latency)
		return fmin(if_equal * UNKNOWN_LATENCY_SPREAD, sum * sum);
	for (int bucket = 0; bucket < last; bucket++) {
		double middle = (double)MAX(latency__middle(bucket), 1),
		       count = (double)latency->buckets[bucket];

		left -= count * middle;
		squares += count * middle * middle;
	}
	/* The last bucket has no upper bound, so it holds whatever the others leave. */
	if (latency->buckets[last])
		squares += left * left / (double)latency->buckets[last];
	return fmax(squares, if_equal);
}

/* Both runs are pooled, so that a long tail counts even if only one of them sampled it. */
static struct counts counts_of(const struct trial *trial, const struct amount amounts[SIDES])
{
	double measure = 0, squares = 0, clump;
	struct counts counts;

	for (enum side side = 0; side < SIDES; side++) {
		const struct amount *whole = &trial->whole[side];
		double scale = trial->weighted ? 1 : whole->measure / whole->samples;

		measure += amounts[side].measure / scale;
		squares += amounts[side].squares / (scale * scale);
		counts.unit[side] = scale * fmax(trial->spread[side],
						 trial->varied[side] ? VARIED_PERIOD_SPREAD : 1);
	}
	clump = measure > 0 ? fmax(squares / measure, 1) : 1;
	for (enum side side = 0; side < SIDES; side++) {
		counts.unit[side] *= clump;
		counts.count[side] = amounts[side].measure / counts.unit[side];
	}
	return counts;
}

static double deviance(double seen, double expected)
{
	return seen > 0 ? 2 * seen * log(seen / expected) : 0;
}

/* The deviance of two counts that should split as `new_part` says, and miss that by `excess`. */
static double split_deviance(const double count[SIDES], double new_part, double excess)
{
	double sum = count[SIDE_OLD] + count[SIDE_NEW];
	/* Yates's correction. */
	double miss = copysign(fmax(fabs(excess) - 0.5, 0), excess);

	return deviance(sum * new_part + miss, sum * new_part) +
	       deviance(sum * (1 - new_part) - miss, sum * (1 - new_part));
}

static double excess_of(const double count[SIDES], double new_part)
{
	return count[SIDE_NEW] - (count[SIDE_OLD] + count[SIDE_NEW]) * new_part;
}

static bool is_beyond_chance(const struct trial *trial, double total_deviance)
{
	return erfc(sqrt(fmax(total_deviance, 0) / 2)) * (double)trial->tests < FALSE_ALARM_RATE;
}

/* That of the logarithm of their ratio. */
static double variance_of(const struct counts *counts)
{
	return 1 / fmax(counts->count[SIDE_OLD], 1) + 1 / fmax(counts->count[SIDE_NEW], 1);
}

static bool is_large(const struct trial *trial, double old, double new, double variance)
{
	return fmax(old, new) >
	       fmin(old, new) * trial->least_ratio * exp(EFFECT_MARGIN * sqrt(variance));
}

static bool is_notable(const struct trial *trial, double points)
{
	return fabs(points) >= POINTS_PER_EFFECT * (trial->least_ratio - 1) * (1 - trial->ignored);
}

static bool has_both_sides(const struct trial *trial)
{
	return trial->whole[SIDE_OLD].cost > 0 && trial->whole[SIDE_NEW].cost > 0;
}

double trial__growth(const struct trial *trial, const struct amount row[SIDES])
{
	double whole = trial__unit_cost(trial, trial->whole, SIDE_OLD);
	double more =
		trial__unit_cost(trial, row, SIDE_NEW) - trial__unit_cost(trial, row, SIDE_OLD);

	return whole > 0 ? 100 * more / whole : 0;
}

static enum change cost_change(const struct trial *trial, const struct amount row[SIDES])
{
	double old = trial__unit_cost(trial, row, SIDE_OLD),
	       new = trial__unit_cost(trial, row, SIDE_NEW);
	struct counts counts = counts_of(trial, row);
	double exposure[SIDES], new_part;

	for (enum side side = 0; side < SIDES; side++) {
		const struct amount *known = row[side].cost > 0 ? &row[side] : &trial->whole[side];

		exposure[side] =
			trial->work[side] * known->measure / (known->cost * counts.unit[side]);
	}
	new_part = exposure[SIDE_NEW] / (exposure[SIDE_OLD] + exposure[SIDE_NEW]);
	if (!is_large(trial, old, new, variance_of(&counts)) ||
	    !is_beyond_chance(trial, split_deviance(counts.count, new_part,
						    excess_of(counts.count, new_part))))
		return CHANGE_NONE;
	return new > old ? CHANGE_WORSE : CHANGE_BETTER;
}

enum change trial__judge_cost(const struct trial *trial, const struct amount row[SIDES])
{
	if (!has_both_sides(trial) || !is_notable(trial, trial__growth(trial, row)))
		return CHANGE_NONE;
	return cost_change(trial, row);
}

static bool share_is_beyond_chance(const struct trial *trial, const struct counts *own,
				   const struct counts *rest)
{
	double old = own->count[SIDE_OLD] + rest->count[SIDE_OLD];
	double new = own->count[SIDE_NEW] + rest->count[SIDE_NEW];
	double new_part = new / (old + new), excess = excess_of(own->count, new_part);

	return is_beyond_chance(trial, split_deviance(own->count, new_part, excess) +
					       split_deviance(rest->count, new_part, -excess));
}

/* A share is a cost over the whole, so it also rises when the whole shrinks. */
static bool whole_explains(const struct trial *trial, const struct amount row[SIDES],
			   const struct counts *own, bool rose)
{
	double whole = log(trial__unit_cost(trial, trial->whole, SIDE_NEW) /
			   trial__unit_cost(trial, trial->whole, SIDE_OLD));
	double share[SIDES];

	/* Half a sample keeps the ratio finite for a row that one side lacks. */
	for (enum side side = 0; side < SIDES; side++)
		share[side] =
			fmax(row[side].measure, own->unit[side] / 2) / trial->whole[side].measure;
	return (rose ? -whole : whole) >
	       EXPLAINED_BY_WHOLE * fabs(log(share[SIDE_NEW] / share[SIDE_OLD]));
}

enum change trial__judge_share(const struct trial *trial, const struct amount row[SIDES])
{
	struct counts own, others;
	struct amount rest[SIDES];
	double old, new;
	enum change change;

	if (!has_both_sides(trial))
		return CHANGE_NONE;
	old = row[SIDE_OLD].measure / trial->whole[SIDE_OLD].measure;
	new = row[SIDE_NEW].measure / trial->whole[SIDE_NEW].measure;
	if (!is_notable(trial, 100 * (new - old)))
		return CHANGE_NONE;
	for (enum side side = 0; side < SIDES; side++)
		rest[side] = (struct amount){
			.measure = fmax(trial->whole[side].measure - row[side].measure, 0),
			.squares = fmax(trial->whole[side].squares - row[side].squares, 0),
		};
	own = counts_of(trial, row);
	others = counts_of(trial, rest);
	/* Odds, so that a row which is nearly the whole can still change. */
	if (!is_large(trial, old * (1 - new), (1 - old) * new,
		      variance_of(&own) + variance_of(&others)) ||
	    !share_is_beyond_chance(trial, &own, &others))
		return CHANGE_NONE;
	change = new > old ? CHANGE_WORSE : CHANGE_BETTER;
	if (cost_change(trial, row) == change)
		return change;
	/* With latencies, share and cost can part ways. */
	if ((trial__growth(trial, row) > 0) != (new > old))
		return CHANGE_SHARE;
	return whole_explains(trial, row, &own, new > old) ? CHANGE_SHARE : change;
}

const char *change__name(enum change change)
{
	static const char *const names[] = {
		[CHANGE_WORSE] = "worse",
		[CHANGE_BETTER] = "better",
		[CHANGE_SHARE] = "share only",
		[CHANGE_NONE] = NULL,
	};

	return names[change];
}
