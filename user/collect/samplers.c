#include "collect/samplers.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "collect/perf_open.h"

/* Some 500 samples between two looks. Past that, the kernel counts them for us. */
#define BYPASS_RING_BYTES (4 * PAGE_BYTES)

struct reading {
	u64 count;
	u64 time_enabled;
	u64 time_running;
};

struct opener {
	struct samplers *samplers;
	const struct programs *programs;
	const struct target *target;
	struct error *error;
};

/*
 * The CPUs on each of which a trigger is opened. An inherited event can only have a ring if it is
 * tied to a CPU, and hardware events need one.
 */
static const vec_u32 *cpus_of(const struct trigger *trigger, const struct target *target,
			      bool per_task)
{
	static u32 any_cpu = ANY_CPU;
	static const vec_u32 wherever_it_runs = { .items = &any_cpu, .len = 1 };

	if (trigger->cpus.len)
		return &trigger->cpus;
	return per_task ? &wherever_it_runs : &target->cpus;
}

size_t samplers__descriptors(const struct plan *plan, const struct target *target, bool per_task)
{
	size_t count = 0;

	vec_for_each(trigger, &plan->triggers)
		count += cpus_of(trigger, target, per_task)->len * (1 + trigger->has_leader);
	return count;
}

static int open_event(const struct opener *opener, struct perf_event_attr attr,
		      struct sampler sampler, int cpu, int leader)
{
	if (sampler.tid != ANY_TASK)
		perf__follow(&attr, opener->target);
	if (opener->target->kind == TARGET_THREAD)
		attr.inherit = attr.inherit_thread = false;
	sampler.fd = opener->samplers->in_cgroup
			     ? perf__open_in(&attr, opener->target->cgroup.fd, cpu, leader)
			     : perf__open(&attr, sampler.tid, cpu, leader);
	if (sampler.fd >= 0)
		vec_push(&opener->samplers->all, sampler);
	return sampler.fd;
}

static bool connect_ring(const struct opener *opener, enum source_id source, int fd, int cpu)
{
	struct bypass_ring added = { .fd = fd, .cpu = cpu, .source = source };

	vec_for_each(ring, &opener->samplers->rings) {
		if (ring->cpu == cpu && ring->source == source)
			return perf__share_ring(fd, ring->fd, opener->error);
	}
	if (!perf__map_ring(&added.ring, fd, BYPASS_RING_BYTES, opener->error))
		return false;
	vec_push(&opener->samplers->rings, added);
	return true;
}

static bool open_at(const struct opener *opener, const struct trigger *trigger, int tid, int cpu)
{
	bool starts_now = tid == ANY_TASK || opener->target->kind != TARGET_COMMAND;
	int program = programs__fd(opener->programs, trigger->program), leader = NO_GROUP, fd = -1;

	if (trigger->has_leader)
		leader = open_event(opener, trigger->leader,
				    (struct sampler){ -1, tid, trigger->source, true }, cpu,
				    NO_GROUP);
	if (!trigger->has_leader || leader >= 0)
		fd = open_event(opener, trigger->attr,
				(struct sampler){ -1, tid, trigger->source, false }, cpu, leader);
	/* A thread may exit while we attach. */
	if (fd < 0 && errno == ESRCH)
		return true;
	if (fd < 0) {
		opener->samplers->disturbed = leader >= 0 && (errno == EINVAL || errno == ENODEV);
		return perf__explain(errno, opener->error);
	}
	if (trigger->cpus.len && trigger->source != NO_SOURCE &&
	    !connect_ring(opener, trigger->source, fd, cpu))
		return false;
	if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, program) ||
	    (starts_now && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0)) ||
	    (starts_now && leader >= 0 && ioctl(leader, PERF_EVENT_IOC_ENABLE, 0)))
		return perf__explain(errno, opener->error);
	return true;
}

static bool open_all(const struct opener *opener, const struct plan *plan, int tid)
{
	vec_for_each(trigger, &plan->triggers) {
		const vec_u32 *cpus = cpus_of(trigger, opener->target, tid != ANY_TASK);

		vec_for_each(cpu, cpus) {
			if (!open_at(opener, trigger, tid, (int)*cpu))
				return false;
		}
	}
	return true;
}

bool samplers__open(struct samplers *samplers, const struct plan *plan,
		    const struct programs *programs, const struct target *target,
		    const vec_u32 *tids, struct error *error)
{
	struct opener opener = { samplers, programs, target, error };

	for (size_t i = 0; i < (tids ? tids->len : 1); i++) {
		if (!open_all(&opener, plan, tids ? (int)tids->items[i] : ANY_TASK))
			return false;
	}
	return samplers->all.len || perf__explain(ESRCH, error);
}

void samplers__close(struct samplers *samplers)
{
	vec_for_each(ring, &samplers->rings)
		perf_ring__unmap(&ring->ring);
	/* Last first: a member that outlived its leader would go on alone. */
	while (samplers->all.len)
		close(samplers->all.items[--samplers->all.len].fd);
	vec_free(&samplers->rings);
	vec_free(&samplers->all);
	*samplers = (struct samplers){};
}

void samplers__read_rings(struct samplers *samplers)
{
	vec_for_each(ring, &samplers->rings) {
		AUTO_VEC vec_u8 bytes = {};
		struct cursor body;
		size_t at = 0;
		u32 type;

		perf_ring__take(&ring->ring, &bytes);
		while (perf_ring__next(&bytes, &at, &type, &body)) {
			samplers->bypassed[ring->source] += type == PERF_RECORD_SAMPLE;
			samplers->throttles[ring->source] += type == PERF_RECORD_THROTTLE;
			/* The ring was full; or two PEBS events shared a record, and both lost it.
			 */
			if ((type == PERF_RECORD_LOST && cursor__take(&body, 8 /* id */)) ||
			    type == PERF_RECORD_LOST_SAMPLES)
				samplers->bypassed[ring->source] += cursor__unsigned(&body, 8);
		}
	}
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

	/* The thread's last event to start has seen the least. */
	for (size_t i = samplers->all.len; i-- > 0;) {
		const struct sampler *sampler = &samplers->all.items[i];

		if (sampler->tid == (int)tid && take_reading(sampler, &reading)) {
			*time = reading.time_enabled;
			return true;
		}
	}
	return false;
}

bool samplers__expected(const struct samplers *samplers, enum source_id source, u64 period,
			u64 *samples)
{
	*samples = 0;
	vec_for_each(sampler, &samplers->all) {
		struct reading reading;

		if (sampler->source != source || sampler->leads)
			continue;
		if (!period || !take_reading(sampler, &reading))
			return false;
		*samples += reading.count / period;
	}
	return true;
}

double samplers__running_share(const struct samplers *samplers, enum source_id source)
{
	u64 enabled = 0, running = 0, of_thread = 0;
	int tid = ANY_TASK;

	vec_for_each(sampler, &samplers->all) {
		struct reading reading;

		if (sampler->source != source || sampler->leads || !take_reading(sampler, &reading))
			continue;
		/* A thread's events on all CPUs are enabled at once, but only one of them runs. */
		if (tid != ANY_TASK && sampler->tid == tid) {
			enabled -= of_thread;
			reading.time_enabled = MIN(reading.time_enabled, of_thread);
		}
		tid = sampler->tid;
		of_thread = reading.time_enabled;
		enabled += of_thread;
		running += reading.time_running;
	}
	return running >= enabled ? 1 : (double)running / (double)enabled;
}
