#include "daemon/watch.h"

#include "base/moment.h"
#include "profile/event.h"

#define LOG_INTERVAL (600 * NS_PER_SECOND)
#define USUAL_GAPS (86400 * NS_PER_SECOND)
#define STORM_PROCESSES_PER_SECOND 100
/* The kernel skips a few samples on any host. */
#define USUAL_LOSS_PERCENT 2
#define USUAL_LOSSES 10
/* So many windows in a row under this rate make a profile that looks broken. */
#define STARVED_WINDOWS 3
#define STARVED_HERTZ 10

struct moment moment__now(void)
{
	return (struct moment){ clock__now(), clock__wall() };
}

static bool may_log(const struct watch *watch, u64 *next_line)
{
	if (watch->last.clock < *next_line)
		return false;
	*next_line = watch->last.clock + LOG_INTERVAL;
	return true;
}

/* NTP slews both clocks alike, so only a step or a suspension parts them. */
static void watch_clock(struct watch *watch, struct moment now)
{
	s64 step = (s64)(now.date - watch->last.date) - (s64)(now.clock - watch->last.clock);

	if (now.clock - watch->doubted_since >= CLOCK_PROBATION)
		watch->doubted = 0;
	if (llabs(step) < (s64)NS_PER_SECOND)
		return;
	watch->status->clock_steps++;
	watch->doubted = MAX(0, (s64)watch->doubted + step);
	watch->doubted_since = now.clock;
	log__say(watch->log, "the clock stepped %s by %.1f s; later windows go by the new time",
		 step > 0 ? "forward" : "back", (double)llabs(step) / NS_PER_SECOND);
}

void watch__doubt_gaps(struct watch *watch, u64 gaps)
{
	if (gaps <= USUAL_GAPS)
		return;
	watch->grace = gaps;
	watch->grace_end = watch->last.clock + CLOCK_PROBATION;
	log__say(watch->log,
		 "the store has no windows for %s: in case the date is wrong, that time counts "
		 "towards --retain only an hour from now",
		 duration__text(gaps).text);
}

u64 watch__retention(const struct watch *watch, u64 retain)
{
	return retain + (watch->last.clock < watch->grace_end ? watch->grace : 0);
}

static void watch_processes(struct watch *watch, u64 started, u64 duration)
{
	double rate = (double)started * NS_PER_SECOND / (double)MAX(duration, NS_PER_SECOND);
	bool was_in_storm = watch->in_storm;

	watch->in_storm = rate >= (was_in_storm ? 0.5 : 1) * STORM_PROCESSES_PER_SECOND;
	if (!watch->in_storm || was_in_storm)
		return;
	watch->status->process_storms++;
	if (may_log(watch, &watch->next_storm_line))
		log__say(watch->log,
			 "a storm of processes: %.0f forks and execs a second; the rate may fall",
			 rate);
}

static void watch_budget(struct watch *watch, const struct pacing *pacing)
{
	double hertz = pacing->health.frequency, percent = 100 * watch->status->budget;
	bool is_starved = pacing->budget.pace < 1 && hertz > 0 && hertz < STARVED_HERTZ;

	watch->starved_windows = is_starved ? watch->starved_windows + 1 : 0;
	if (budget__is_hopeless(&pacing->budget)) {
		if (may_log(watch, &watch->next_budget_line))
			log__say(watch->log,
				 "no rate keeps the budget of %g%%: the last window cost %.3g%% "
				 "(raise --interval or --budget)",
				 percent, 100 * pacing->spent);
	} else if (watch->starved_windows == STARVED_WINDOWS &&
		   may_log(watch, &watch->next_rate_line)) {
		log__say(watch->log,
			 "the budget of %g%% allows only %.2g samples a second on a busy CPU for "
			 "now: it also pays for starting up and for storing each window (raise "
			 "--budget or --interval)",
			 percent, hertz);
	}
}

void watch__pacing(struct watch *watch, const struct pacing *pacing, struct moment now)
{
	struct status *status = watch->status;
	const struct run_health *health = &pacing->health;
	u64 duration = now.clock - watch->last.clock;

	watch_clock(watch, now);
	watch->last = now;
	if (health->cpu_changes > status->health.cpu_changes)
		log__say(watch->log, "CPUs came or went: %u online", health->online_cpus);
	watch_processes(watch, health->processes - status->health.processes, duration);
	if (health->record_pauses > status->health.record_pauses &&
	    may_log(watch, &watch->next_pause_line))
		log__say(watch->log,
			 "the kernel's records of mappings cost too much, and were turned "
			 "off for now: brief processes may lack names (raise --budget)");
	watch_budget(watch, pacing);
	status->health = *health;
	status->own_time = pacing->own_time;
	status->spent = pacing->spent;
}

void watch__window(struct watch *watch, const struct profile *window)
{
	u64 samples = profile__samples(window), lost = 0,
	    records = window->info.lost_mapping_records;

	vec_for_each(event, &window->events)
		lost += event__lost(*event);
	watch->unlogged_losses += lost;
	if (!records && lost <= USUAL_LOSSES + samples * USUAL_LOSS_PERCENT / 100)
		return;
	if (!may_log(watch, &watch->next_loss_line))
		return;
	log__say(watch->log,
		 "lost %" PRIu64 " samples since the last such line, and %" PRIu64
		 " records of mappings in this window (reports name the causes)",
		 watch->unlogged_losses, records);
	watch->unlogged_losses = 0;
}

u64 watch__trusted_date(const struct watch *watch)
{
	return watch->last.date - MIN(watch->last.date, watch->doubted);
}
