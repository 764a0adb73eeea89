#include "collect/sideband.h"

#include <errno.h>

#include "collect/perf_open.h"

#define ALL_RINGS_BYTES (1 << 20)
#define MIN_RING_BYTES (32 << 10)
#define MAX_RING_BYTES (512 << 10)

static size_t ring_size(const struct target *target)
{
	return power_of_two_within(ALL_RINGS_BYTES / target->online.len, MIN_RING_BYTES,
				   MAX_RING_BYTES);
}

static struct perf_event_attr attr_for(const struct sideband *sideband, const struct target *target,
				       bool per_task)
{
	struct perf_event_attr attr = perf__attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);

	if (per_task)
		perf__follow(&attr, target);
	attr.mmap = attr.mmap2 = attr.mmap_data = true;
	attr.comm = attr.comm_exec = attr.task = true;
	attr.sample_id_all = true;
	attr.sample_type = PERF_SAMPLE_TIME;
	attr.read_format = sideband->continuous ? PERF_FORMAT_LOST : 0;
	attr.watermark = true;
	attr.wakeup_watermark = sideband->eager ? 1 : ring_size(target) / 4;
	return attr;
}

/* All events on a CPU write to the ring of the first. */
static bool connect_ring(struct sideband *sideband, int fd, u32 cpu, size_t size,
			 struct error *error)
{
	struct sideband_ring added = { .fd = fd, .cpu = cpu };

	vec_for_each(ring, &sideband->rings) {
		if (ring->cpu == cpu)
			return perf__share_ring(fd, ring->fd, error);
	}
	if (!perf__map_ring(&added.ring, fd, size, error))
		return false;
	vec_push(&sideband->rings, added);
	return true;
}

static int open_event(const struct sideband *sideband, const struct target *target,
		      struct perf_event_attr *attr, int tid, u32 cpu)
{
	return sideband->in_cgroup ? perf__open_in(attr, target->cgroup.fd, (int)cpu, NO_GROUP)
				   : perf__open(attr, tid, (int)cpu, NO_GROUP);
}

static bool open_at(struct sideband *sideband, const struct target *target, int tid, u32 cpu,
		    struct error *error)
{
	struct perf_event_attr attr = attr_for(sideband, target, tid != ANY_TASK);
	int fd = open_event(sideband, target, &attr, tid, cpu);

	/* Before Linux 6.0, only records tell of a loss. */
	if (fd < 0 && errno == EINVAL && attr.read_format) {
		attr.read_format = 0;
		fd = open_event(sideband, target, &attr, tid, cpu);
	}
	if (fd < 0)
		return errno == ESRCH || perf__explain(errno, error);
	vec_push(&sideband->events, (struct sideband_event){ .fd = fd, .cpu = cpu });
	return connect_ring(sideband, fd, cpu, ring_size(target), error);
}

bool sideband__open(struct sideband *sideband, const struct target *target, const vec_u32 *tids,
		    struct error *error)
{
	/* An inherited event can only have a ring if it is tied to a CPU. */
	vec_for_each(cpu, &target->online) {
		for (size_t i = 0; i < (tids ? tids->len : 1); i++) {
			if (!open_at(sideband, target, tids ? (int)tids->items[i] : ANY_TASK, *cpu,
				     error))
				return false;
		}
	}
	return true;
}

void sideband__close(struct sideband *sideband)
{
	vec_for_each(ring, &sideband->rings)
		perf_ring__unmap(&ring->ring);
	vec_for_each(event, &sideband->events)
		close(event->fd);
	vec_free(&sideband->rings);
	vec_free(&sideband->events);
	vec_free(&sideband->pending);
}

void sideband__take_rings(struct sideband *sideband)
{
	vec_for_each(ring, &sideband->rings) {
		size_t before = sideband->pending.len;

		perf_ring__take(&ring->ring, &sideband->pending);
		sideband->was_full |= sideband->pending.len - before > ring->ring.size / 2;
	}
}

static void read_event(struct sideband *sideband, struct sideband_event *event)
{
	struct {
		u64 count;
		u64 lost;
	} reading = {};

	if (read(event->fd, &reading, sizeof(reading)) <= 0)
		return;
	sideband->lost_as_read += reading.lost - event->lost;
	event->lost = reading.lost;
}

void sideband__read_lost(struct sideband *sideband)
{
	/* Reading an event interrupts its CPU. */
	if (!sideband->continuous || !sideband->was_full)
		return;
	sideband->was_full = false;
	vec_for_each(event, &sideband->events)
		read_event(sideband, event);
}

u64 sideband__lost(const struct sideband *sideband)
{
	return MAX(sideband->lost, sideband->lost_as_read);
}

static struct sideband_event *first_on(const struct sideband *sideband, u32 cpu)
{
	vec_for_each(event, &sideband->events) {
		if (event->cpu == cpu)
			return event;
	}
	return NULL;
}

bool sideband__open_cpu(struct sideband *sideband, const struct target *target, u32 cpu,
			struct error *error)
{
	return sideband->is_withheld || first_on(sideband, cpu) ||
	       open_at(sideband, target, ANY_TASK, cpu, error);
}

void sideband__close_cpu(struct sideband *sideband, u32 cpu)
{
	struct sideband_event *event = first_on(sideband, cpu);

	if (!event)
		return;
	sideband__take_rings(sideband);
	read_event(sideband, event);
	for (size_t i = sideband->rings.len; i-- > 0;) {
		if (sideband->rings.items[i].cpu != cpu)
			continue;
		perf_ring__unmap(&sideband->rings.items[i].ring);
		vec_remove(&sideband->rings, i, 1);
	}
	close(event->fd);
	vec_remove(&sideband->events, (size_t)(event - sideband->events.items), 1);
}
