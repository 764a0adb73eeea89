#include "collect/ration.h"

#include <math.h>

#include "base/units.h"

/* A burst may take the limit's worth of this time, which is also the shortest pause. */
#define BURST (10 * NS_PER_SECOND)
#define MAX_PAUSE (32 * BURST)
/* /bin/true takes 27. The rest is for our own work, and against turning back and forth. */
#define RECORDS_PER_FORK 64

static void turn(struct ration *ration, const struct record_use *use, bool is_withheld)
{
	ration->is_withheld = is_withheld;
	ration->since = use->time;
	ration->forks = use->forks;
}

/* Only a try can show whether mappings have calmed down too, so tries that fail get rarer. */
static void withhold(struct ration *ration, const struct record_use *use)
{
	bool was_brief = ration->pause && use->time - ration->since < 2 * ration->pause;

	ration->pause = was_brief ? MIN(2 * ration->pause, MAX_PAUSE) : BURST;
	turn(ration, use, true);
}

static bool forks_too_often(const struct ration *ration, const struct record_use *use)
{
	return (double)((use->forks - ration->forks) * RECORDS_PER_FORK * use->price) >
	       ration->limit * (double)(use->time - ration->since);
}

bool ration__allows(struct ration *ration, const struct record_use *use)
{
	double earned = ration->limit * (double)(use->time - ration->time);

	if (!(ration->limit > 0)) {
		*ration = (struct ration){ .spent = use->spent };
		return true;
	}
	ration->credit =
		fmin(ration->time ? ration->credit + earned : INFINITY, ration->limit * BURST) -
		(double)(use->spent - ration->spent);
	ration->time = use->time;
	ration->spent = use->spent;
	if (!ration->is_withheld && ration->credit < 0)
		withhold(ration, use);
	else if (ration->is_withheld && use->time - ration->since >= ration->pause)
		turn(ration, use, forks_too_often(ration, use));
	return !ration->is_withheld;
}
