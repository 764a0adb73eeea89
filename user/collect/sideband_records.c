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

static void apply_one(struct sideband *sideband, const struct target *target,
		      struct processes *processes, const u8 *bytes,
		      const struct queued_record *queued)
{
	struct record record;

	if (!parse_record(bytes, queued->size, &record))
		return;
	sideband->lost += record.lost;
	if (record.kind == RECORD_LOST ||
	    (target__covers(target, record.pid) &&
	     (!sideband->filter || members__admit(sideband->filter, &record, queued->time))))
		processes__apply(processes, &record, queued->time);
}

static void count(struct sideband *sideband, enum record_kind kind)
{
	sideband->images += kind == RECORD_FORK || kind == RECORD_EXEC;
	if (kind == RECORD_FORK || kind == RECORD_THREAD_START)
		sideband->inherited += sideband->events_per_task;
}

/* Counts the records, and takes out those that no sample needs. */
static void thin(struct sideband *sideband, const struct processes *processes, const u8 *bytes,
		 vec_queued *queue)
{
	AUTO_VEC VEC(struct life_event) events = {};
	size_t kept = 0;

	sideband->records += queue->len;
	vec_for_each(queued, queue) {
		struct record record;

		if (!record__parse(bytes + queued->offset, queued->size, &record))
			continue;
		count(sideband, record.kind);
		if (record.kind > RECORD_LOST)
			continue;
		queue->items[events.len] = *queued;
		vec_push(&events, (struct life_event){ queued->time, record.pid, record.parent,
						       record.kind, false });
	}
	if (sideband->stamps)
		unsampled__mark(events.items, events.len, sideband->stamps, processes);
	for (size_t i = 0; i < events.len; i++) {
		if (!events.items[i].is_needless || events.items[i].kind == RECORD_LOST)
			queue->items[kept++] = queue->items[i];
	}
	queue->len = kept;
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
	if (sideband->continuous && queue.len)
		thin(sideband, processes, bytes.items, &queue);
	vec_for_each(queued, &queue)
		apply_one(sideband, target, processes, bytes.items + queued->offset, queued);
}
