/* What the samplers have counted themselves, apart from BPF. */
#include "collect/perf_open.h"
#include "collect/samplers.h"

bool sampler__read(const struct sampler *sampler, struct reading *reading)
{
	if (sampler->is_parked)
		*reading = sampler->parked_at;
	return sampler->is_parked ||
	       read(sampler->fd, reading, sizeof(*reading)) == sizeof(*reading);
}

bool samplers__cpu_time(const struct samplers *samplers, u32 tid, u64 *time)
{
	struct reading reading;

	/* The thread's last event to start has seen the least. */
	for (size_t i = samplers->all.len; i-- > 0;) {
		const struct sampler *sampler = &samplers->all.items[i];

		if (sampler->tid == (int)tid && sampler__read(sampler, &reading)) {
			*time = reading.time_enabled;
			return true;
		}
	}
	return false;
}

/* False if some event could not be read, or has no fixed period. */
static bool add_up(const struct samplers *samplers, enum source_id source, struct tally *tally)
{
	bool is_exact = true;
	u64 of_thread = 0;
	int tid = ANY_TASK;

	*tally = samplers->closed[source];
	vec_for_each(sampler, &samplers->all) {
		struct reading reading;
		u64 whole_periods;

		if (sampler->source != source || sampler->leads)
			continue;
		if (!sampler__read(sampler, &reading)) {
			is_exact = false;
			continue;
		}
		is_exact &= sampler->period != 0;
		whole_periods = sampler->period ? reading.count / sampler->period : 0;
		tally->count += reading.count;
		tally->samples += (double)whole_periods;
		/* A thread's events on all CPUs are enabled at once, but only one of them runs. */
		if (tid != ANY_TASK && sampler->tid == tid) {
			tally->time_enabled -= of_thread;
			reading.time_enabled = MIN(reading.time_enabled, of_thread);
		}
		tid = sampler->tid;
		of_thread = reading.time_enabled;
		tally->time_enabled += of_thread;
		tally->time_running += reading.time_running;
	}
	return is_exact;
}

bool samplers__expected(const struct samplers *samplers, enum source_id source, u64 *samples)
{
	struct tally tally;
	bool is_exact = add_up(samplers, source, &tally);

	*samples = (u64)tally.samples;
	return is_exact;
}

u64 samplers__count(const struct samplers *samplers, enum source_id source)
{
	struct tally tally;

	add_up(samplers, source, &tally);
	return tally.count;
}

double samplers__running_share(const struct samplers *samplers, enum source_id source)
{
	const struct tally *before = &samplers->before_window[source];
	struct tally tally;
	u64 enabled, running;

	add_up(samplers, source, &tally);
	enabled = tally.time_enabled - before->time_enabled;
	running = tally.time_running - before->time_running;
	return running >= enabled ? 1 : (double)running / (double)enabled;
}

void samplers__begin_window(struct samplers *samplers, enum source_id source)
{
	add_up(samplers, source, &samplers->before_window[source]);
}
