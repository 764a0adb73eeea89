/* Chooses the tests for a pair of events, by what their rows reveal of the work that was done. */
#include <math.h>

#include "base/text.h"
#include "hist/diff_steps.h"

/* Runs of one program stay within these factors of each other; docs/diff.md has the measurement. */
#define LEAST_TIME_RATIO 1.4
#define LEAST_COST_RATIO 1.6
#define LEAST_FAULT_RATIO 1.05
/* A row with this many samples, and this part of either run, tells how much work was done. */
#define WITNESS_SAMPLES 30
#define WITNESS_PART 0.1
#define WITNESSES_FOR_MEDIAN 3

typedef VEC(double) vec_ratio;

static double least_ratio(const struct diff_event *event, bool of_cost)
{
	const struct diff_options *options = &event->diff->options;

	if (options->has_min_effect)
		return 1 + options->min_effect / 100;
	if (event__counts_faults(diff_event__side(event, SIDE_NEW)))
		return LEAST_FAULT_RATIO;
	return of_cost ? LEAST_COST_RATIO : LEAST_TIME_RATIO;
}

static double cost_ratio(const struct trial *trial, const struct amount amounts[SIDES])
{
	return trial__unit_cost(trial, amounts, SIDE_NEW) /
	       trial__unit_cost(trial, amounts, SIDE_OLD);
}

static bool is_steady(const struct trial *trial, double ratio)
{
	return fmax(ratio, 1 / ratio) <= sqrt(trial->least_ratio);
}

static int compare_ratios(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

/* Adds, in rising order, how much the cost of each large row changed. */
static void find_witnesses(const struct diff_event *event, vec_ratio *ratios)
{
	vec_for_each(row, &event->rows) {
		const struct amount *amounts = row->judged, *whole = event->trial.whole;

		if (!row->is_vague &&
		    fmin(amounts[SIDE_OLD].samples, amounts[SIDE_NEW].samples) >= WITNESS_SAMPLES &&
		    amounts[SIDE_OLD].cost > 0 && amounts[SIDE_NEW].cost > 0 &&
		    fmax(amounts[SIDE_OLD].cost / whole[SIDE_OLD].cost,
			 amounts[SIDE_NEW].cost / whole[SIDE_NEW].cost) >= WITNESS_PART)
			vec_push(ratios, cost_ratio(&event->trial, amounts));
	}
	vec_sort(ratios, compare_ratios);
}

static bool is_same_command(const struct diff *diff)
{
	u64 old = diff->profiles[SIDE_OLD]->info.arguments;

	return diff->basis == BASIS_COMMAND && old &&
	       old == diff->profiles[SIDE_NEW]->info.arguments;
}

static double median_of(const vec_ratio *ratios)
{
	return sqrt(ratios->items[(ratios->len - 1) / 2] * ratios->items[ratios->len / 2]);
}

/* Returns whether the two runs are shown to have done equal work. */
static bool judge_without_operations(struct diff *diff, struct diff_event *event)
{
	struct trial shares = event->trial, costs = event->trial;
	bool same_time = is_steady(&shares, cost_ratio(&shares, shares.whole));
	bool equal_work = is_same_command(diff), has_change = false;
	AUTO_VEC vec_ratio ratios = {};

	find_witnesses(event, &ratios);
	/* In a fixed time, a row that is nearly the whole is steady whatever became of it. */
	vec_for_each(ratio, &ratios)
		equal_work |= !same_time && is_steady(&shares, *ratio);
	/* A busy server spends what a fix saves on more work, so every other row costs more. */
	if (same_time && ratios.len >= WITNESSES_FOR_MEDIAN &&
	    !is_steady(&shares, median_of(&ratios))) {
		shares.work[SIDE_NEW] *= median_of(&ratios);
		equal_work = false;
	}
	costs.least_ratio = least_ratio(event, true);
	vec_for_each(row, &event->rows) {
		enum change by_cost =
			equal_work ? trial__judge_cost(&costs, row->judged) : CHANGE_NONE;

		if (row->is_vague)
			continue;
		row->change = trial__judge_share(&shares, row->judged);
		/* Rows that grow together keep their shares. */
		row->by_cost = by_cost != CHANGE_NONE && by_cost != row->change;
		if (row->by_cost)
			row->change = by_cost;
		has_change |= row->change == CHANGE_WORSE || row->change == CHANGE_BETTER;
	}
	if (has_change && same_time && !equal_work && ratios.len < WITNESSES_FOR_MEDIAN)
		notes__add(&diff->warnings,
			   "The totals of '%s' are alike. If the time was fixed, one row getting "
			   "slower looks just like the others getting faster: --ops tells which.",
			   diff_event__side(event, SIDE_NEW)->name);
	return equal_work;
}

static void mark_driver(struct diff_event *event)
{
	struct diff_row *driver = NULL;

	vec_for_each(row, &event->rows) {
		if (!row->is_vague &&
		    (!driver || trial__growth(&event->trial, row->judged) >
					trial__growth(&event->trial, driver->judged)))
			driver = row;
	}
	if (driver)
		driver->is_driver = true;
}

static void judge_total(struct diff *diff, struct diff_event *event, bool equal_work)
{
	struct diff_row *total = &event->total;
	struct trial trial = event->trial;
	enum change change;

	trial.least_ratio = least_ratio(event, diff->basis != BASIS_OPERATIONS);
	change = trial__judge_cost(&trial, total->amounts);
	total->size = trial__growth(&trial, total->amounts);
	total->by_cost = true;
	event->least_total_ratio = trial.least_ratio;
	event->judges_total =
		equal_work && trial.whole[SIDE_OLD].cost > 0 && trial.whole[SIDE_NEW].cost > 0;
	if (event->judges_total)
		total->change = change;
	if (change != CHANGE_WORSE)
		return;
	if (event->judges_total)
		mark_driver(event);
	else if (diff__is_of_ranges(diff))
		notes__add(&diff->warnings,
			   "The total of '%s' grew by %.0f%% per second. If the load was the same, "
			   "--ops %.6g,%.6g judges that.",
			   diff_event__side(event, SIDE_NEW)->name, total->size,
			   trial.work[SIDE_OLD], trial.work[SIDE_NEW]);
	else
		notes__add(
			&diff->warnings,
			"The total of '%s' grew by %.0f%%. If both runs did the same work, --ops "
			"1,1 judges that.",
			diff_event__side(event, SIDE_NEW)->name, total->size);
}

void diff_event__judge(struct diff *diff, struct diff_event *event)
{
	struct trial *trial = &event->trial;
	bool equal_work = true;

	for (enum side side = 0; side < SIDES; side++) {
		const struct event *own = diff_event__side(event, side);

		trial->varied[side] = !own->period && !own->counts_time && !own->weighted_period;
		trial->spread[side] = (double)own->weighted_period /
				      fmax(hist__mean_period(&event->sides[side]), 1);
	}
	trial->weighted = diff_event__side(event, SIDE_NEW)->kind == EVENT_MEMORY;
	trial->least_ratio = least_ratio(event, false);
	trial->tests = event->rows.len + 1;
	/* A daemon samples a whole host, of which a container may be next to nothing. */
	if (diff__is_of_ranges(diff) && diff->view->containers.len)
		trial->ignored = 1 - fmax(event->total.entries[SIDE_OLD].overhead,
					  event->total.entries[SIDE_NEW].overhead) /
					     100;
	diff_event__allow_for_folds(diff, event);
	if (diff->basis != BASIS_OPERATIONS)
		equal_work = judge_without_operations(diff, event);
	vec_for_each(row, &event->rows) {
		if (diff->basis == BASIS_OPERATIONS) {
			row->change =
				row->is_vague ? CHANGE_NONE : trial__judge_cost(trial, row->judged);
			row->by_cost = true;
		}
		row->size =
			row->by_cost ? trial__growth(trial, row->amounts) : diff_row__delta(row);
	}
	judge_total(diff, event, equal_work);
}
