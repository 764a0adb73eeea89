#include "collect/samplers.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "collect/perf_open.h"

struct reading {
	u64 count;
	u64 time_enabled;
};

static struct perf_event_attr attr_for(const struct chosen_source *chosen,
				       const struct trigger *trigger, const struct target *target,
				       bool per_task)
{
	struct perf_event_attr attr =
		perf__software_attr(trigger->software_event, target, per_task);

	attr.disabled = true;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
	if (target->kind == TARGET_THREAD)
		attr.inherit = attr.inherit_thread = false;
	attr.freq = chosen->frequency != 0;
	attr.sample_period = chosen->frequency ?: chosen->period;
	/* With PERF_SAMPLE_PERIOD, every fault would be a sample, whatever the period. */
	attr.sample_type = chosen->source->kind == EVENT_FAULTS ? PERF_SAMPLE_ADDR : 0;
	return attr;
}

/* Returns 0 or an errno. */
static int open_at(struct samplers *samplers, const struct source_plan *plan,
		   const struct programs *programs, const struct target *target, int tid, int cpu)
{
	for (u32 event = 0; event < plan->len; event++) {
		const struct chosen_source *chosen = &plan->items[event];

		for (size_t i = 0; i < chosen->source->trigger_count; i++) {
			const struct trigger *trigger = &chosen->source->triggers[i];
			struct perf_event_attr attr =
				attr_for(chosen, trigger, target, tid != ANY_TASK);
			int fd = perf__open(&attr, tid, cpu);

			if (fd < 0)
				return errno;
			vec_push(&samplers->all, (struct sampler){ fd, tid, event });
			if (ioctl(fd, PERF_EVENT_IOC_SET_BPF,
				  programs__fd(programs, trigger->program)))
				return errno;
			if (!attr.enable_on_exec && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
				return errno;
		}
	}
	return 0;
}

bool samplers__open(struct samplers *samplers, const struct source_plan *plan,
		    const struct programs *programs, const struct target *target,
		    const vec_u32 *tids, struct error *error)
{
	vec_for_each(id, tids ?: &target->cpus) {
		int code = open_at(samplers, plan, programs, target, tids ? (int)*id : ANY_TASK,
				   tids ? ANY_CPU : (int)*id);

		/* A thread may exit while we attach. */
		if (code && code != ESRCH)
			return perf__explain(code, error);
	}
	return samplers->all.len || perf__explain(ESRCH, error);
}

void samplers__close(struct samplers *samplers)
{
	vec_for_each(sampler, &samplers->all)
		close(sampler->fd);
	vec_free(&samplers->all);
}

void samplers__stop(const struct samplers *samplers)
{
	/* A thread that is being created can miss the first call, and inherit the old state. */
	for (int pass = 0; pass < 2; pass++) {
		vec_for_each(sampler, &samplers->all)
			ioctl(sampler->fd, PERF_EVENT_IOC_DISABLE, 0);
	}
}

static bool take_reading(const struct sampler *sampler, struct reading *reading)
{
	return read(sampler->fd, reading, sizeof(*reading)) == sizeof(*reading);
}

bool samplers__cpu_time(const struct samplers *samplers, u32 tid, u64 *time)
{
	struct reading reading;

	vec_for_each(sampler, &samplers->all) {
		if (sampler->tid == (int)tid && take_reading(sampler, &reading)) {
			*time = reading.time_enabled;
			return true;
		}
	}
	return false;
}

bool samplers__expected(const struct samplers *samplers, u32 event, u64 period, u64 *samples)
{
	*samples = 0;
	vec_for_each(sampler, &samplers->all) {
		struct reading reading;

		if (sampler->event != event)
			continue;
		if (!period || !take_reading(sampler, &reading))
			return false;
		*samples += reading.count / period;
	}
	return true;
}
