#include "collect/samplers.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "collect/perf_open.h"

/* Some 500 samples between two looks. Past that, the kernel counts them for us. */
#define BYPASS_RING_BYTES (4 * PAGE_BYTES)

struct opener {
	struct samplers *samplers;
	const struct programs *programs;
	const struct target *target;
	struct error *error;
	u32 gear;
	bool parks;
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

	if (trigger->pmu[0])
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
	sampler.cpu = cpu;
	sampler.gear = opener->gear;
	sampler.period = attr.freq ? 0 : attr.sample_period;
	sampler.is_parked = opener->parks;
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
	bool starts_now =
		!opener->parks && (tid == ANY_TASK || opener->target->kind != TARGET_COMMAND);
	struct sampler sampler = { .tid = tid, .source = trigger->source, .leads = true };
	int program = programs__fd(opener->programs, trigger->program), leader = NO_GROUP, fd = -1;

	if (trigger->has_leader)
		leader = open_event(opener, trigger->leader, sampler, cpu, NO_GROUP);
	sampler.leads = false;
	if (!trigger->has_leader || leader >= 0)
		fd = open_event(opener, trigger->attr, sampler, cpu, leader);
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
	struct opener opener = { samplers, programs, target, error, plan->gear, false };

	vec_push(&samplers->gears, plan->gear);
	for (size_t i = 0; i < (tids ? tids->len : 1); i++) {
		if (!open_all(&opener, plan, tids ? (int)tids->items[i] : ANY_TASK))
			return false;
	}
	return samplers->all.len || perf__explain(ESRCH, error);
}

static void close_ring(struct bypass_ring *ring)
{
	perf_ring__unmap(&ring->ring);
	if (ring->owns_fd)
		close(ring->fd);
}

void samplers__close(struct samplers *samplers)
{
	vec_for_each(ring, &samplers->rings)
		close_ring(ring);
	/* Last first: a member that outlived its leader would go on alone. */
	while (samplers->all.len)
		close(samplers->all.items[--samplers->all.len].fd);
	vec_free(&samplers->rings);
	vec_free(&samplers->all);
	vec_free(&samplers->gears);
	*samplers = (struct samplers){};
}

static void park(struct sampler *sampler)
{
	ioctl(sampler->fd, PERF_EVENT_IOC_DISABLE, 0);
	sampler__read(sampler, &sampler->parked_at);
	sampler->is_parked = true;
}

/* Its counts stay. The part of a period that it had will make no sample. */
static void close_at(struct samplers *samplers, size_t index)
{
	struct sampler *sampler = &samplers->all.items[index];

	if (!sampler->is_parked)
		park(sampler);
	if (!sampler->leads && sampler->source != NO_SOURCE) {
		struct tally *tally = &samplers->closed[sampler->source];

		tally->count += sampler->parked_at.count;
		tally->time_enabled += sampler->parked_at.time_enabled;
		tally->time_running += sampler->parked_at.time_running;
		if (sampler->period)
			tally->samples +=
				(double)sampler->parked_at.count / (double)sampler->period;
	}
	vec_for_each(ring, &samplers->rings) {
		if (ring->fd == sampler->fd) {
			ring->owns_fd = true;
			sampler->fd = -1;
		}
	}
	cleanup_fd(&sampler->fd);
	vec_remove(&samplers->all, index, 1);
}

void samplers__close_cpu(struct samplers *samplers, u32 cpu)
{
	for (size_t i = samplers->all.len; i-- > 0;) {
		if (samplers->all.items[i].cpu == (int)cpu)
			close_at(samplers, i);
	}
	samplers__read_rings(samplers);
	for (size_t i = samplers->rings.len; i-- > 0;) {
		if (samplers->rings.items[i].cpu != (int)cpu)
			continue;
		close_ring(&samplers->rings.items[i]);
		vec_remove(&samplers->rings, i, 1);
	}
}

static bool open_on(const struct opener *opener, const struct plan *plan, u32 cpu)
{
	vec_for_each(sampler, &opener->samplers->all) {
		if (sampler->cpu == (int)cpu && sampler->gear == opener->gear)
			return true;
	}
	vec_for_each(trigger, &plan->triggers) {
		if (vec_contains(cpus_of(trigger, opener->target, false), cpu) &&
		    !open_at(opener, trigger, ANY_TASK, (int)cpu))
			return false;
	}
	return true;
}

bool samplers__open_cpu(struct samplers *samplers, const struct plan *plan,
			const struct programs *programs, const struct target *target, u32 cpu,
			struct error *error)
{
	return open_on(&(struct opener){ samplers, programs, target, error, plan->gear, false },
		       plan, cpu);
}

static void unlist_gear(struct samplers *samplers, u32 gear)
{
	for (size_t i = samplers->gears.len; i-- > 0;) {
		if (samplers->gears.items[i] == gear)
			vec_remove(&samplers->gears, i, 1);
	}
}

static void close_gear(struct samplers *samplers, u32 gear)
{
	for (size_t i = samplers->all.len; i-- > 0;) {
		if (samplers->all.items[i].gear == gear)
			close_at(samplers, i);
	}
	unlist_gear(samplers, gear);
}

/* The old ones stop first, since they may hold the only counter. A group starts with its leader. */
static void shift_cpu(struct samplers *samplers, u32 gear, int cpu)
{
	vec_for_each(sampler, &samplers->all) {
		if (sampler->cpu == cpu && !sampler->is_parked)
			park(sampler);
	}
	for (size_t i = samplers->all.len; i-- > 0;) {
		struct sampler *sampler = &samplers->all.items[i];

		if (sampler->cpu != cpu || sampler->gear != gear)
			continue;
		ioctl(sampler->fd, PERF_EVENT_IOC_ENABLE, 0);
		sampler->is_parked = false;
	}
}

bool samplers__shift(struct samplers *samplers, const struct plan *plan,
		     const struct programs *programs, const struct target *target,
		     struct error *error)
{
	struct opener opener = { samplers, programs, target, error, plan->gear, true };
	AUTO_VEC vec_u32 cpus = {};

	unlist_gear(samplers, plan->gear);
	if (samplers->gears.len >= MAX(samplers->max_gears, 2))
		close_gear(samplers, samplers->gears.items[0]);
	vec_for_each(sampler, &samplers->all) {
		if (!sampler->is_parked && !vec_contains(&cpus, (u32)sampler->cpu))
			vec_push(&cpus, sampler->cpu);
	}
	vec_for_each(cpu, &cpus) {
		if (!open_on(&opener, plan, *cpu)) {
			close_gear(samplers, plan->gear);
			return false;
		}
	}
	vec_push(&samplers->gears, plan->gear);
	vec_for_each(cpu, &cpus)
		shift_cpu(samplers, plan->gear, (int)*cpu);
	return true;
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
