/* Reads the side band's records, and applies them in order. */
#include "collect/sideband.h"
#include "collect/unsampled.h"

struct queued_record {
	u64 time;
	u32 offset;
	u32 size;
};

typedef VEC(struct queued_record) vec_queued;

/* The other kinds are for recordings: a live run learns the names of threads from BPF. */
static bool parse_record(const u8 *bytes, size_t size, struct record *record)
{
	return record__parse(bytes, size, record) && record->kind <= RECORD_LOST;
}

bool sideband__has_records(void *context, u32 pid)
{
	struct sideband *sideband = context;
	struct record record;

	sideband__take_rings(sideband);
	for (size_t at = 0, size; (size = perf_ring__record_size(&sideband->pending, at));
	     at += size) {
		if (parse_record(sideband->pending.items + at, size, &record) && record.pid == pid)
			return true;
	}
	return false;
}

static int compare_queued(const void *left, const void *right)
{
	const struct queued_record *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->offset, b->offset);
}

static bool is_wanted(const struct sideband *sideband, const struct target *target,
		      const struct record *record, u64 time)
{
	return record->kind == RECORD_LOST ||
	       (record->kind < RECORD_LOST && target__covers(target, record->pid) &&
		(!sideband->filter || members__admit(sideband->filter, record, time)));
}

/* Counts the records, and leaves in the queue those of the target that a sample may need. */
static void sift(struct sideband *sideband, const struct target *target,
		 const struct processes *processes, const u8 *bytes, vec_queued *queue)
{
	AUTO_VEC VEC(struct life_event) events = {};

	sideband->records += queue->len;
	vec_for_each(queued, queue) {
		struct record record;

		if (!record__parse(bytes + queued->offset, queued->size, &record))
			continue;
		sideband->lost += record.lost;
		sideband->plain_records += !record.mapping.inode;
		if (!is_wanted(sideband, target, &record, queued->time))
			continue;
		sideband->images += record.kind == RECORD_FORK || record.kind == RECORD_EXEC;
		sideband->stirrings += record.kind != RECORD_MAPPING || record.mapping.executable;
		queue->items[events.len] = *queued;
		vec_push(&events, (struct life_event){ queued->time, record.pid, record.parent,
						       record.kind, false });
	}
	if (sideband->stamps && events.len)
		unsampled__mark(events.items, events.len, sideband->stamps, processes);
	queue->len = 0;
	for (size_t i = 0; i < events.len; i++) {
		if (!events.items[i].is_needless)
			queue->items[queue->len++] = queue->items[i];
	}
}

void sideband__apply(struct sideband *sideband, const struct target *target,
		     struct processes *processes, u64 now)
{
	AUTO_VEC vec_queued queue = {};
	AUTO_VEC vec_u8 bytes = {};

	/* What caused a record from before now is in some ring by now. Later ones must wait. */
	sideband->applied_until = now;
	sideband__take_rings(sideband);
	bytes = sideband->pending;
	sideband->pending = (vec_u8){};
	for (size_t at = 0, size; (size = perf_ring__record_size(&bytes, at)); at += size) {
		u64 time = record__time(bytes.items + at, size);

		if (time <= now)
			vec_push(&queue, (struct queued_record){ time, at, size });
		else
			vec_splice(&sideband->pending, sideband->pending.len, 0, bytes.items + at,
				   size);
	}
	vec_sort(&queue, compare_queued);
	sift(sideband, target, processes, bytes.items, &queue);
	vec_for_each(queued, &queue) {
		struct record record;

		if (parse_record(bytes.items + queued->offset, queued->size, &record))
			processes__apply(processes, &record, queued->time);
	}
}
