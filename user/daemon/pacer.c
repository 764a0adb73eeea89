#include "daemon/pacer.h"

#include <pthread.h>

#include "base/rusage.h"
#include "base/thread.h"

/* Of one that ends early, on request or because it costs too much. */
#define SHORTEST_WINDOW (250 * NS_PER_MS)
/* Of the budget, for the kernel's records of mmap, fork and exit. */
#define RECORDS_SHARE 0.25
#define COST_CHECK_INTERVAL NS_PER_SECOND

struct daemon_pacer {
	struct pacer hooks;
	struct board *board;
	_Atomic u64 interval;
	_Atomic double share;

	/* Only the sampler's thread writes the rest. */
	u64 began, due, next_check;
	double share_in_use;
	pthread_mutex_t lock; /* for others to read `pacing` */
	struct pacing pacing;
};

/* Windows end at multiples of the interval, so that none spans 14:00. */
u64 window__length(u64 now, u64 interval)
{
	u64 left = interval - now % interval;

	return left < MIN(interval / 4, NS_PER_SECOND) ? left + interval : left;
}

static u64 cpu_time(int who)
{
	struct rusage usage = {};

	getrusage(who, &usage);
	return rusage__cpu_time(&usage);
}

static u64 own_time(struct daemon_pacer *pacer)
{
	u64 queries = board__query_time(pacer->board),
	    all = cpu_time(RUSAGE_SELF) + cpu_time(RUSAGE_CHILDREN);

	return MAX(pacer->pacing.own_time, all - MIN(all, queries));
}

static u64 paced_since(const struct kernel_cost *before, const struct kernel_cost *now)
{
	u64 old = before->interrupt_time + before->program_time;

	return MAX(old, now->interrupt_time + now->program_time) - old;
}

static double first_pace(struct pacing *pacing, double share, const struct collector *collector)
{
	/* Starting up is paid for too. */
	pacing->budget.debt = (double)pacing->own_time;
	/* Nothing costs over all the time there is, though a trial that was preempted says so. */
	if (share >= 1)
		return 1;
	return budget__first_pace(&pacing->budget,
				  (double)collector__estimate_cost(collector) / NS_PER_SECOND);
}

static double next_pace(struct pacing *pacing, const struct pacing *before, u64 duration)
{
	const struct kernel_cost *cost = &pacing->health.cost, *old = &before->health.cost;
	struct spending spending = { MAX(duration, 1), paced_since(old, cost),
				     pacing->own_time - before->own_time + cost->record_time -
					     old->record_time };

	pacing->spent = (double)(spending.paced + spending.rest) / (double)spending.duration /
			MAX(pacing->health.online_cpus, 1);
	return budget__next_pace(&pacing->budget, &spending);
}

static void begin(void *context, struct collector *collector, const struct profile *previous)
{
	struct daemon_pacer *pacer = context;
	struct pacing pacing = { collector__health(collector), pacer->pacing.budget,
				 own_time(pacer), 0 };
	double share = pacer->share, pace;
	u64 now = clock__now();

	pacing.budget.interval = pacer->interval;
	pacing.budget.limit = share * MAX(pacing.health.online_cpus, 1);
	pace = previous ? next_pace(&pacing, &pacer->pacing, now - pacer->began)
			: first_pace(&pacing, share, collector);
	/* What was learnt under another budget says little. */
	if (previous && share != pacer->share_in_use)
		pace = first_pace(&(struct pacing){ .budget = pacing.budget }, share, collector);
	collector__limit_records(collector, RECORDS_SHARE * pacing.budget.limit);
	pacing.budget.pace = collector__set_pace(collector, pace);
	pacing.health.frequency = collector__health(collector).frequency;
	pthread_mutex_lock(&pacer->lock);
	pacer->pacing = pacing;
	pthread_mutex_unlock(&pacer->lock);

	pacer->share_in_use = share;
	pacer->began = now;
	pacer->due = now + window__length(clock__wall(), pacing.budget.interval);
	pacer->next_check = now + COST_CHECK_INTERVAL;
	collector__wake_by(collector, pacer->due);
}

static bool is_overrun(struct daemon_pacer *pacer, const struct collector *collector, u64 now)
{
	const struct pacing *pacing = &pacer->pacing;
	struct run_health health;

	if (now < pacer->next_check)
		return false;
	pacer->next_check = now + COST_CHECK_INTERVAL;
	health = collector__health(collector);
	return budget__is_overrun(&pacing->budget, now - pacer->began,
				  paced_since(&pacing->health.cost, &health.cost));
}

static bool should_end(struct daemon_pacer *pacer, struct collector *collector)
{
	u64 now = clock__now();

	if (pacer->interval != pacer->pacing.budget.interval ||
	    pacer->share != pacer->share_in_use || board__wants_cut(pacer->board))
		pacer->due = MIN(pacer->due, pacer->began + SHORTEST_WINDOW);
	collector__wake_by(collector, pacer->due);
	return now >= pacer->due || is_overrun(pacer, collector, now);
}

static bool is_due(void *context, struct collector *collector)
{
	struct daemon_pacer *pacer = context;

	if (!should_end(pacer, collector))
		return false;
	board__window_cut(pacer->board);
	return true;
}

struct daemon_pacer *daemon_pacer__new(struct board *board)
{
	struct daemon_pacer *pacer = NEW(struct daemon_pacer);

	pacer->hooks = (struct pacer){ pacer, begin, is_due };
	pacer->board = board;
	pthread_mutex_init(&pacer->lock, NULL);
	return pacer;
}

void daemon_pacer__free(struct daemon_pacer **pacer)
{
	if (*pacer)
		pthread_mutex_destroy(&(*pacer)->lock);
	free(*pacer);
	*pacer = NULL;
}

const struct pacer *daemon_pacer__hooks(const struct daemon_pacer *pacer)
{
	return &pacer->hooks;
}

void daemon_pacer__set(struct daemon_pacer *pacer, u64 interval, double share)
{
	pacer->interval = interval;
	pacer->share = share;
}

struct pacing daemon_pacer__pacing(struct daemon_pacer *pacer)
{
	HOLD(&pacer->lock);

	return pacer->pacing;
}
