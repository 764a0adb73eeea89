#include "analysis/findings/stretches.h"

#include "base/text.h"

#define BINS 40
/* A bin belongs to a stretch if it has this much of the mean count. */
#define BUSY_LEVEL 0.75
#define LEAST_INSIDE 0.85
#define MOST_OF_RUN 0.6
/* Stray samples make no stretch. */
#define LEAST_OF_A_STRETCH 0.05

struct bin {
	size_t count;
	struct stretch times;
};

static u64 time_of(const struct survey *survey, const struct access *access)
{
	return access->time - MIN(access->time, survey->profile->info.clock_start);
}

/* In `top`, the duration decays. */
static bool has_one_clock(const struct survey *survey)
{
	const struct capture_info *info = &survey->profile->info;
	const vec_access *all = &survey->accesses;

	/* The windows of one store are put on one clock. */
	return (!info->merged || profile__is_from_daemon(survey->profile)) && info->clock_start &&
	       info->duration >= BINS && all->len &&
	       time_of(survey, all->items[all->len - 1]) <= info->duration + info->duration / BINS;
}

static void fill_bins(const struct survey *survey, const vec_access *accesses, struct bin *bins)
{
	u64 width = survey->profile->info.duration / BINS;

	vec_for_each(access, accesses) {
		u64 time = time_of(survey, *access);
		struct bin *bin = &bins[MIN(time / width, BINS - 1)];

		bin->times.start = bin->count++ ? MIN(bin->times.start, time) : time;
		bin->times.end = MAX(bin->times.end, time);
	}
}

/* Sums the busy bins from `*at` on. One quiet bin between two does not end a stretch. */
static struct bin join_bins(const struct bin *bins, double busy, size_t *at)
{
	struct bin sum = { .times = bins[*at].times };

	for (; *at < BINS; ++*at) {
		bool is_busy = (double)bins[*at].count >= busy;

		if (!is_busy && (*at + 1 == BINS || (double)bins[*at + 1].count < busy))
			break;
		sum.count += bins[*at].count;
		sum.times.end = MAX(sum.times.end, bins[*at].times.end);
	}
	return sum;
}

struct stretches stretches__of(const struct survey *survey, const vec_access *accesses)
{
	double total = (double)accesses->len, busy = BUSY_LEVEL * total / BINS, inside = 0;
	struct stretches found = {};
	struct bin bins[BINS] = {};

	if (!accesses->len || !has_one_clock(survey))
		return found;
	fill_bins(survey, accesses, bins);
	for (size_t at = 0; at < BINS; at++) {
		struct bin sum = (double)bins[at].count >= busy ? join_bins(bins, busy, &at)
								: (struct bin){};

		if ((double)sum.count < LEAST_OF_A_STRETCH * total)
			continue;
		if (found.len == MAX_STRETCHES)
			return (struct stretches){};
		found.items[found.len++] = sum.times;
		inside += (double)sum.count;
	}
	if (inside < LEAST_INSIDE * total ||
	    (double)stretches__length(&found) >
		    MOST_OF_RUN * (double)survey->profile->info.duration)
		return (struct stretches){};
	return found;
}

bool stretches__hold(const struct stretches *stretches, const struct survey *survey,
		     const struct access *access)
{
	u64 time = time_of(survey, access);

	for (size_t i = 0; i < stretches->len; i++) {
		if (stretches->items[i].start <= time && time <= stretches->items[i].end)
			return true;
	}
	return false;
}

u64 stretches__length(const struct stretches *stretches)
{
	u64 length = 0;

	for (size_t i = 0; i < stretches->len; i++)
		length += stretches->items[i].end - stretches->items[i].start;
	return length;
}

bool stretch__in_life(struct stretch stretch, const struct survey *survey,
		      const struct access *access, double *start, double *end)
{
	const struct capture_info *info = &survey->profile->info;
	u64 born = survey->profile->images.items[survey__image(survey, access)].start_time;
	double birth = (double)(born - MIN(born, info->clock_start));
	double life = MAX((double)info->duration - birth, 1);

	*start = ((double)stretch.start - birth) / life;
	*end = ((double)stretch.end - birth) / life;
	return born;
}

static double seconds(u64 nanoseconds)
{
	return (double)nanoseconds / NS_PER_SECOND;
}

struct phrase stretches__tell(const struct stretches *stretches, const struct survey *survey,
			      struct finding *finding)
{
	u64 duration = survey->profile->info.duration;
	int digits = duration < 10 * NS_PER_SECOND ? 2 : 1;
	struct phrase phrase;
	struct writer out = writer__over(phrase.text, sizeof(phrase.text));

	if (!stretches->len)
		return phrase;
	for (size_t i = 0; i < stretches->len; i++)
		writer__add(&out, " %s from %.*f s to %.*f s", i ? "and" : "only", digits,
			    seconds(stretches->items[i].start), digits,
			    seconds(stretches->items[i].end));
	writer__add(&out, " of the %.*f s run", digits, seconds(duration));
	finding__put_real(finding, "start", seconds(stretches->items[0].start));
	finding__put_real(finding, "end", seconds(stretches->items[stretches->len - 1].end));
	finding__put_real(finding, "seconds", seconds(stretches__length(stretches)));
	return phrase;
}
