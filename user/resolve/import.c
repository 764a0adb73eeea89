#include "resolve/import.h"

#include <linux/perf_event.h>

#include "profile/data_src.h"
#include "profile/event.h"

#define RECENT_TASKS 1024
#define RECENT_DATA 4096

struct recent_task {
	struct space *space;
	u64 changes;
	u64 cgroup;
	u32 pid, tid, cpu;
	u32 context;
	bool by_process;
};

struct recent_datum {
	struct range extent;
	u64 bias;
	u64 changes;
	const struct space *space;
	u32 place;
	u32 mode;
};

void import__init(struct import *import, struct recording *recording, struct profile *profile,
		  struct binaries *binaries, struct import_details details)
{
	*import =
		(struct import){ .profile = profile,
				 .details = details,
				 .addressless = details.other,
				 .facts = recording__facts(recording),
				 .search = binaries->search,
				 .batch = NEW(struct batch),
				 .tasks = alloc__zeroed(RECENT_TASKS, sizeof(struct recent_task)),

				 .data = alloc__zeroed(RECENT_DATA, sizeof(struct recent_datum)) };
	import->addressless.places = false;
	profile->info.has_tid = details.other.tids;
	profile->info.has_cpu = details.other.cpus;
	replay__init(&import->replay, recording, profile, binaries);
	sites__init(&import->sites, &import->replay);
	import_blocks__init(&import->blocks);
}

void import__free(struct import *import)
{
	kallsyms__free(&import->kallsyms);
	replay__free(&import->replay);
	vec_free(&import->events);
	free(import->batch);
	free(import->tasks);
	sites__free(&import->sites);
	free(import->data);
	import_blocks__free(&import->blocks);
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
		bool may_be_memory = (recorded->sample_type & PERF_SAMPLE_DATA_SRC) &&
				     recorded->type != PERF_TYPE_SOFTWARE;
		const struct import_detail *other =
			recorded->sample_type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT_TYPE)
				? &import->details.other
				: &import->addressless;

		event->imported = true;
		event->period = recorded->period;
		event->counts_time = is_software(recorded, PERF_COUNT_SW_CPU_CLOCK) ||
				     is_software(recorded, PERF_COUNT_SW_TASK_CLOCK);
		event->has_weights = recorded->sample_type & PERF_SAMPLE_WEIGHT_TYPE;
		/* The figures must equal perf's, so addresses never get coarser. */
		event->data_row_limit = UINT32_MAX;
		vec_push(&import->events,
			 (struct imported_event){
				 .detail = may_be_memory ? &import->details.memory : other,
				 .flags = (is_software(recorded, PERF_COUNT_SW_PAGE_FAULTS_MIN)
						   ? CODE_MINOR_FAULT
						   : 0) |
					  (is_software(recorded, PERF_COUNT_SW_PAGE_FAULTS_MAJ)
						   ? CODE_MAJOR_FAULT
						   : 0) });
	}
}

/* What the first sample of its kind reveals. */
static void notice(struct import *import, const struct recorded_sample *sample)
{
	struct event *event = import->profile->events.items[sample->event];

	/* `perf record -d` gives any event a data_src, so only its value tells a memory event. */
	if (event->kind != EVENT_MEMORY && sample->data_src != DATA_SRC_UNKNOWN &&
	    data_src__is_known(sample->data_src)) {
		event->kind = EVENT_MEMORY;
		import->events.items[sample->event].detail = &import->details.memory;
	}
	/* By its first sample, a recording has told of its kernel. */
	if (!import->kallsyms.layout && (sample->mode == MODE_KERNEL || import->kallsyms_path)) {
		kernel__find_symbols(&import->replay.kernel, import->search, import->kallsyms_path,
				     &import->kallsyms);
		if (!import->may_skip_kernel)
			kallsyms__prefetch(&import->kallsyms);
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
	notice(import, &item->sample);
	if (item->time) {
		import->times.first = MIN(import->times.first ?: item->time, item->time);
		import->times.last = MAX(import->times.last, item->time);
	}
	return item;
}

static const struct recent_task *task_of(struct import *import,
					 const struct recorded_sample *sample, bool by_process)
{
	u32 cpu = import->profile->info.has_cpu ? sample->cpu : 0;
	struct recent_task *task =
		&import->tasks[(sample->tid * 2 + by_process + cpu * 61) % RECENT_TASKS];

	if (!task->space || task->changes != import->replay.changes || task->tid != sample->tid ||
	    task->pid != sample->pid || task->cpu != cpu || task->cgroup != sample->cgroup ||
	    task->by_process != by_process) {
		*task = (struct recent_task){ .space = replay__space(&import->replay, sample),
					      .changes = import->replay.changes,
					      .cgroup = sample->cgroup,
					      .pid = sample->pid,
					      .tid = sample->tid,
					      .cpu = cpu,
					      .by_process = by_process };
		task->context = replay__context(&import->replay, task->space, sample, by_process);
	}
	return task;
}

/* All but the location. */
static inline void set_code_key(struct import *import, const struct recent_task *task,
				const struct recorded_sample *sample, struct code_row_key *key)
{
	const struct imported_event *event = &import->events.items[sample->event];

	*key = (struct code_row_key){
		.data_src = sample->data_src,
		.context = task->context,
		.stack = event->detail->stacks ? replay__stack(&import->replay, task->space, sample)
					       : 0,
		.flags = event->flags | (sample->mode == MODE_KERNEL ? CODE_KERNEL : 0) |
			 (sample->exact_ip ? 0 : CODE_INEXACT),
	};
}

static struct data_row_key data_key_of(struct import *import, struct space *space,
				       const struct recorded_sample *sample)
{
	u64 address = sample->address, now = import->replay.now;
	u64 changes = import->replay.changes + space->changes;
	struct recent_datum *recent =
		&import->data[hash__mix(sample->pid, address >> 21) % RECENT_DATA];

	/* The kernel writes 0 where it has no address. */
	if (!address || sample->mode == MODE_ELSEWHERE)
		return (struct data_row_key){ .place = UNKNOWN_PLACE, .grain = GRAIN_REGION };
	if (!range__has(recent->extent, address) || recent->space != space ||
	    recent->changes != changes || recent->mode != sample->mode) {
		struct datum datum = resolver__data(&import->replay.resolver, space, address, 0,
						    sample->mode == MODE_KERNEL,
						    (struct time_range){ now, now });

		*recent = (struct recent_datum){ datum.extent, address - datum.offset,
						 changes,      space,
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

static void add_sample(struct import *import, const struct recorded_item *item)
{
	const struct recorded_sample *sample = &item->sample;
	const struct import_detail *detail = import->events.items[sample->event].detail;
	const struct recent_task *task = task_of(import, sample, detail->processes);
	struct pending_sample *pending = &import->batch->samples[import->batch->len++];

	pending->detail = detail;
	pending->data.totals = totals_of(sample);
	pending->site.event = import->profile->events.items[sample->event];
	set_code_key(import, task, sample, &pending->site.key);
	sites__begin(&import->sites, &pending->site, task->space, sample, detail->code);
	if (detail->places) {
		pending->data.key = data_key_of(import, task->space, sample);
		pending->time = item->time;
		pending->priority = hash__mix(hash__mix(item->time, import->count), 0);
		pending->tid = sample->tid;
		pending->cpu = sample->cpu;
	}
	if (detail->branches && recorded_sample__branch_count(sample))
		import_blocks__add(&import->blocks, &import->replay, task->space, task->context,
				   sample);
	if (import->batch->len == TABLE_BATCH)
		batch__flush(import->batch, &import->sites);
}

/* Makes the data rows' sums equal the code rows', for samples whose data was not looked at. */
static void add_unplaced(struct event *event)
{
	AUTO_FREE struct totals *placed = alloc__zeroed(event->code_rows.len, sizeof(*placed));

	table_for_each(struct data_row, row, &event->data_rows)
		totals__add(&placed[row->key.code_row], &row->totals);
	for (u32 row = 0; row < event->code_rows.len; row++) {
		struct totals rest = event__code_row(event, row)->totals;

		totals__subtract(&rest, &placed[row]);
		if (rest.samples)
			event__add_unknown_data(event, row, &rest);
	}
}

void import__all(struct import *import)
{
	const struct recorded_item *item;

	while ((item = next_item(import)))
		add_sample(import, item);
	batch__flush(import->batch, &import->sites);
	vec_for_each(event, &import->profile->events)
		add_unplaced(*event);
	import_blocks__finish(&import->blocks, &import->replay);
	jit__finish(&import->replay.resolver);
}

bool import__next(struct import *import, struct imported_sample *sample)
{
	const struct recorded_item *item = next_item(import);
	const struct recent_task *task;

	if (!item)
		return false;
	task = task_of(import, &item->sample, true);
	*sample = (struct imported_sample){
		.item = item,
		.event = import->profile->events.items[item->sample.event],
		.code.totals = totals_of(&item->sample),
		.data = { data_key_of(import, task->space, &item->sample),
			  totals_of(&item->sample) },
	};
	set_code_key(import, task, &item->sample, &sample->code.key);
	sample->code.key.location = replay__location(&import->replay, task->space,
						     item->sample.mode, item->sample.ip, 0);
	jit__name(&import->replay.resolver);
	return true;
}
