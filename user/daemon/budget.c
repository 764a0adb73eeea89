#include "daemon/budget.h"

#include <math.h>

#include "base/units.h"

/* Parts of the limit. The aim leaves room for noise. */
#define AIM 0.9
#define FIRST_SAMPLING 0.5
/* With less than this the rest would be paid for nothing, so it holds even past the limit. */
#define LEAST_SAMPLING 0.02
#define OPTIONAL_WORK 0.15
/* Of what the aim leaves for sampling, a debt takes no more: else each start would be blind. */
#define MOST_REPAID 0.6

/* A target that is idle costs nothing at any pace, and may be busy in the next window. */
#define MAX_RISE 2
/* For less, the period stays as it is. */
#define LEAST_CHANGE 0.04

/* The time in which a debt is paid off. */
static double horizon(const struct budget *budget)
{
	return (double)MAX(4 * budget->interval, 10 * NS_PER_SECOND);
}

double budget__first_pace(const struct budget *budget, double full_cost)
{
	return full_cost > 0 ? fmin(1, FIRST_SAMPLING * budget->limit / full_cost) : 1;
}

static void take_in(struct budget *budget, const struct spending *spending)
{
	double duration = (double)spending->duration, aim = AIM * budget->limit;
	double kept = exp(-2 * duration / horizon(budget)), owed = aim * horizon(budget);

	budget->recent_time = budget->recent_time * kept + duration;
	budget->recent_rest = budget->recent_rest * kept + (double)spending->rest;
	budget->debt += (double)(spending->paced + spending->rest) - aim * duration;
	/* Neither a quiet month nor a hopeless one counts for long. */
	budget->debt = fmax(-owed / 8, fmin(budget->debt, 4 * owed));
}

/* As if for a whole interval at least: a window that was cut short costs as much to store. */
static double rest_rate(const struct budget *budget)
{
	return budget->recent_rest / fmax(budget->recent_time, (double)budget->interval);
}

/*
 * Scaling the pace by what may be spent over what was spent never overshoots, whatever part of the
 * rest follows the pace.
 */
double budget__next_pace(struct budget *budget, const struct spending *spending)
{
	double paced = (double)spending->paced / (double)MAX(spending->duration, 1);
	double wanted, factor;

	take_in(budget, spending);
	wanted = AIM * budget->limit;
	wanted -= fmin(fmax(0, budget->debt) / horizon(budget),
		       MOST_REPAID * fmax(0, wanted - rest_rate(budget)));
	factor = fmax(wanted / fmax(paced + rest_rate(budget), 1e-12),
		      LEAST_SAMPLING * budget->limit / fmax(paced, 1e-12));
	if (fabs(factor - 1) < LEAST_CHANGE)
		return budget->pace;
	return fmin(1, budget->pace * fmin(factor, MAX_RISE));
}

bool budget__is_overrun(const struct budget *budget, u64 duration, u64 paced)
{
	return (double)paced > 1.5 * budget->limit * (double)MAX(duration, budget->interval / 8);
}

bool budget__is_hopeless(const struct budget *budget)
{
	return rest_rate(budget) > (1 - LEAST_SAMPLING) * budget->limit &&
	       budget->debt > 2 * budget->limit * horizon(budget);
}

u64 budget__allowance(const struct budget *budget, u64 duration)
{
	double left = 1 - fmax(0, budget->debt) / (budget->limit * horizon(budget));

	return (u64)(OPTIONAL_WORK * budget->limit * (double)duration * fmax(0, left));
}
