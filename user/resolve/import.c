#include "resolve/import.h"

#include <linux/perf_event.h>

#include "profile/data_src.h"
#include "profile/event.h"

#define RECENT_TASKS 1024
#define RECENT_ROWS 32768
#define RECENT_DATA 4096

struct recent_task {
	struct space *space;
	u64 changes;
	u64 cgroup;
	u32 pid, tid, cpu;
	u32 context;
};

struct recent_row {
	u64 ip;
	u64 data_src;
	u32 context;
	u32 changes; /* to the code of its process, or of the kernel */
	u32 variant; /* its event, mode and exactness; never 0 */
	u32 row;
};

struct recent_datum {
	struct range extent;
	u64 bias;
	u32 image;
	u32 changes;
	u32 place;
	u32 mode;
};

void import__init(struct import *import, struct recording *recording, struct profile *profile,
		  struct binaries *binaries, struct import_detail detail)
{
	*import =
		(struct import){ .profile = profile,
				 .detail = detail,
				 .facts = recording__facts(recording),
				 .search = binaries->search,
				 .tasks = alloc__zeroed(RECENT_TASKS, sizeof(struct recent_task)),
				 .rows = alloc__zeroed(RECENT_ROWS, sizeof(struct recent_row)),
				 .data = alloc__zeroed(RECENT_DATA, sizeof(struct recent_datum)) };
	profile->info.has_tid = detail.tids;
	profile->info.has_cpu = detail.cpus;
	replay__init(&import->replay, recording, profile, binaries);
}

void import__free(struct import *import)
{
	kallsyms__free(&import->kallsyms);
	replay__free(&import->replay);
	vec_free(&import->batches);
	free(import->tasks);
	free(import->rows);
	free(import->data);
}

static bool is_software(const struct recorded_event *recorded, u64 config)
{
	return recorded->type == PERF_TYPE_SOFTWARE && recorded->config == config;
}

/* Keeps the profile's events in step with the recording's, to which a pipe adds as it goes. */
static void add_events(struct import *import)
{
	for (size_t i = import->profile->events.len; i < import->facts->events.len; i++) {
		const struct recorded_event *recorded = &import->facts->events.items[i];
		struct event *event = event__new(import->profile, recorded->name, EVENT_COUNTER);

		event->imported = true;
		event->period = recorded->period;
		event->counts_time = is_software(recorded, PERF_COUNT_SW_CPU_CLOCK) ||
				     is_software(recorded, PERF_COUNT_SW_TASK_CLOCK);
		event->has_weights = recorded->sample_type & PERF_SAMPLE_WEIGHT_TYPE;
		/* The figures must equal perf's, so addresses never get coarser. */
		event->data_row_limit = UINT32_MAX;
		vec_push(&import->batches, (struct data_batch){});
	}
}

/* The next sample, for which the profile has an event. */
static const struct recorded_item *next_item(struct import *import)
{
	const struct recorded_item *item = replay__next(&import->replay);

	if (import->profile->events.len < import->facts->events.len)
		add_events(import);
	if (!item)
		return NULL;
	import->count++;
	if (item->time) {
		import->times.first = MIN(import->times.first ?: item->time, item->time);
		import->times.last = MAX(import->times.last, item->time);
	}
	return item;
}

static const struct recent_task *task_of(struct import *import,
					 const struct recorded_sample *sample)
{
	u32 cpu = import->detail.cpus ? sample->cpu : 0;
	struct recent_task *task = &import->tasks[(sample->tid + cpu * 61) % RECENT_TASKS];

	if (!task->space || task->changes != import->replay.changes || task->tid != sample->tid ||
	    task->pid != sample->pid || task->cpu != cpu || task->cgroup != sample->cgroup) {
		*task = (struct recent_task){ .space = replay__space(&import->replay, sample),
					      .changes = import->replay.changes,
					      .cgroup = sample->cgroup,
					      .pid = sample->pid,
					      .tid = sample->tid,
					      .cpu = cpu };
		task->context = replay__context(&import->replay, task->space, sample);
	}
	return task;
}

static u32 flags_of(const struct import *import, const struct recorded_sample *sample)
{
	const struct recorded_event *recorded = &import->facts->events.items[sample->event];
	u32 flags = sample->mode == MODE_KERNEL ? CODE_KERNEL : 0;

	if (is_software(recorded, PERF_COUNT_SW_PAGE_FAULTS_MIN))
		flags |= CODE_MINOR_FAULT;
	if (is_software(recorded, PERF_COUNT_SW_PAGE_FAULTS_MAJ))
		flags |= CODE_MAJOR_FAULT;
	return sample->exact_ip ? flags : flags | CODE_INEXACT;
}

static struct code_row_key code_key_of(struct import *import, const struct recent_task *task,
				       const struct recorded_sample *sample)
{
	struct replay *replay = &import->replay;

	/* `perf record -d` gives any event a data_src, so only its value tells a memory event. */
	if (data_src__is_known(sample->data_src))
		import->profile->events.items[sample->event]->kind = EVENT_MEMORY;
	/* By its first sample, a recording has told of its kernel. */
	if (!import->kallsyms.layout && (sample->mode == MODE_KERNEL || import->kallsyms_path))
		kernel__find_symbols(&replay->kernel, import->search, import->kallsyms_path,
				     &import->kallsyms);
	return (struct code_row_key){
		.data_src = sample->data_src,
		.location = replay__location(replay, task->space, sample->mode, sample->ip, 0),
		.context = task->context,
		.stack = import->detail.stacks ? replay__stack(replay, task->space, sample) : 0,
		.flags = flags_of(import, sample),
	};
}

static u32 code_row_of(struct import *import, struct event *event, const struct recent_task *task,
		       const struct recorded_sample *sample)
{
	struct recent_row wanted = {
		.ip = sample->ip,
		.data_src = sample->data_src,
		.context = task->context,
		.changes = task->space->code_changes + import->replay.kernel.changes,
		.variant = sample->event << 4 | sample->mode << 2 | sample->exact_ip << 1 | 1,
	};
	u64 hash = hash__mix(hash__mix(wanted.ip, (u64)wanted.context << 32 | wanted.variant),
			     wanted.data_src);
	struct recent_row *recent = &import->rows[hash % RECENT_ROWS];

	if (recent->ip != wanted.ip || recent->data_src != wanted.data_src ||
	    recent->context != wanted.context || recent->changes != wanted.changes ||
	    recent->variant != wanted.variant || import->detail.stacks) {
		struct code_row_key key = code_key_of(import, task, sample);

		*recent = wanted;
		recent->row = event__add_code(event, &key, &(struct totals){});
	}
	return recent->row;
}

static struct data_row_key data_key_of(struct import *import, struct space *space,
				       const struct recorded_sample *sample)
{
	u64 address = sample->address, now = import->replay.now;
	struct recent_datum *recent =
		&import->data[hash__mix(space->image, address >> 21) % RECENT_DATA];

	/* The kernel writes 0 where it has no address. */
	if (!address || sample->mode == MODE_ELSEWHERE)
		return (struct data_row_key){ .place = UNKNOWN_PLACE, .grain = GRAIN_REGION };
	if (address < recent->extent.start || address >= recent->extent.end ||
	    recent->image != space->image || recent->changes != space->changes ||
	    recent->mode != sample->mode) {
		struct datum datum = resolver__data(&import->replay.resolver, space, address, 0,
						    sample->mode == MODE_KERNEL,
						    (struct time_range){ now, now });

		*recent = (struct recent_datum){ datum.extent, address - datum.offset,
						 space->image, space->changes,
						 datum.place,  sample->mode };
	}
	return (struct data_row_key){ .address = address,
				      .offset = address - recent->bias,
				      .place = recent->place };
}

static struct totals totals_of(const struct recorded_sample *sample)
{
	return (struct totals){ 1, sample->period, sample->weight, sample->weight != 0 };
}

static void offer_access(const struct import *import, struct event *event,
			 const struct recorded_item *item, const struct data_row_key *key)
{
	const struct recorded_sample *sample = &item->sample;
	u32 priority = hash__mix(hash__mix(item->time, import->count), 0);

	if (priority < event->reservoir.limit)
		reservoir__offer(&event->reservoir,
				 &(struct access){ .time = item->time,
						   .address = key->address,
						   .offset = key->offset,
						   .code_row = key->code_row,
						   .place = key->place,
						   .tid = sample->tid,
						   .weight = MIN(sample->weight, UINT32_MAX),
						   .priority = priority,
						   .cpu = MIN(sample->cpu, NO_CPU) });
}

static void flush_data(struct import *import, u32 index)
{
	struct event *event = import->profile->events.items[index];
	struct data_batch *batch = &import->batches.items[index];

	table__prefetch(&event->data_rows, batch->rows, batch->len);
	for (u32 i = 0; i < batch->len; i++)
		event__add_data(event, batch->rows[i].key, &batch->rows[i].totals);
	batch->len = 0;
}

static void add_sample(struct import *import, const struct recorded_item *item)
{
	const struct import_detail *detail = &import->detail;
	const struct recorded_sample *sample = &item->sample;
	const struct recent_task *task = task_of(import, sample);
	struct event *event = import->profile->events.items[sample->event];
	u32 row = code_row_of(import, event, task, sample), bucket = 0;
	struct totals totals = totals_of(sample);
	struct data_batch *batch = &import->batches.items[sample->event];
	struct data_row_key key;

	totals__add(&event__code_row(event, row)->totals, &totals);
	if (detail->latencies && sample->weight) {
		bucket = latency__bucket(MIN(sample->weight, UINT32_MAX));
		event__latency(event, row)->buckets[bucket]++;
	}
	if (!detail->places)
		return;
	key = data_key_of(import, task->space, sample);
	key.code_row = row;
	key.latency = bucket;
	if (key.address)
		offer_access(import, event, item, &key);
	if (!detail->addresses && !(detail->memory_addresses && event->kind == EVENT_MEMORY))
		key.grain = GRAIN_REGION;
	batch->rows[batch->len++] = (struct data_row){ key, totals };
	if (batch->len == TABLE_BATCH)
		flush_data(import, sample->event);
}

void import__all(struct import *import)
{
	const struct recorded_item *item;

	while ((item = next_item(import)))
		add_sample(import, item);
	for (u32 index = 0; index < import->profile->events.len; index++) {
		struct event *event = import->profile->events.items[index];

		flush_data(import, index);
		for (u32 row = 0; !import->detail.places && row < event->code_rows.len; row++)
			event__add_unknown_data(event, row, &event__code_row(event, row)->totals);
	}
}

bool import__next(struct import *import, struct imported_sample *sample)
{
	const struct recorded_item *item = next_item(import);
	const struct recent_task *task;

	if (!item)
		return false;
	task = task_of(import, &item->sample);
	*sample = (struct imported_sample){
		.item = item,
		.space = task->space,
		.event = import->profile->events.items[item->sample.event],
		.code = { code_key_of(import, task, &item->sample), totals_of(&item->sample) },
		.data = { data_key_of(import, task->space, &item->sample),
			  totals_of(&item->sample) },
	};
	return true;
}
