#include "resolve/import_blocks.h"

#include "profile/event.h"

struct waiting_block {
	struct waiting_key {
		u64 end;    /* an offset in the file */
		u32 length; /* from its start, in bytes; 0 if it has none */
		u32 file;
		u32 context;
		u32 event;
	} key;
	u64 records;
	u64 cycles;
};

void import_blocks__init(struct import_blocks *blocks)
{
	*blocks = (struct import_blocks){ .waiting = TABLE_OF(struct waiting_block) };
}

void import_blocks__free(struct import_blocks *blocks)
{
	table__free(&blocks->waiting);
}

/* Whether its records time basic blocks. As in perf, the newest speaks for all. */
static bool has_blocks(struct import_blocks *blocks, const struct recorded_event *event,
		       const struct recorded_sample *sample)
{
	bool has_cycles = recorded_sample__branch(sample, 0).cycles;

	blocks->has_records = true;
	blocks->has_cycles |= has_cycles;
	blocks->has_filtered |= has_cycles && event->filters_branches;
	return has_cycles && !event->filters_branches && sample->mode != MODE_ELSEWHERE;
}

void import_blocks__add(struct import_blocks *blocks, const struct replay *replay,
			struct space *space, u32 context, const struct recorded_sample *sample)
{
	struct time_range now = { replay->now, replay->now };
	const struct span *span = NULL;
	u64 target = UINT64_MAX;

	if (!has_blocks(blocks, &recording__facts(replay->recording)->events.items[sample->event],
			sample))
		return;
	for (size_t age = recorded_sample__branch_count(sample); age-- > 0;) {
		struct recorded_branch branch = recorded_sample__branch(sample, age);
		u64 start = target, end = branch.from;
		struct waiting_block *block;
		bool has_start;

		target = branch.to;
		if (!span || !range__has(span->range, end))
			span = timeline__find(&space->mappings, end, now);
		/* A recording has none of the kernel's code, and none that was generated. */
		if (!branch.cycles || !span || !span->backing.file)
			continue;
		has_start = span->range.start <= start && start < end && end - start <= UINT32_MAX;
		block = table__intern(&blocks->waiting,
				      &(struct waiting_key){ .end = end - span->backing.bias,
							     .length = has_start ? end - start : 0,
							     .file = span->backing.file->id,
							     .context = context,
							     .event = sample->event });
		block->records++;
		block->cycles += branch.cycles;
	}
}

/* By object: whether it has samples, and a file to read their code from. */
static bool *find_annotatable(const struct resolver *resolver)
{
	const struct profile *profile = resolver->profile;
	bool *annotatable = alloc__zeroed(profile->objects.len, sizeof(*annotatable));

	vec_for_each(event, &profile->events) {
		table_for_each(struct code_row, row, &(*event)->code_rows)
			annotatable[profile__location(profile, row->key.location)->key.object] =
				true;
	}
	for (u32 object = 0; object < profile->objects.len; object++) {
		u32 file = profile__object(profile, object)->binary;

		if (file == NO_ID || !resolver->processes.binaries->all.items[file]->opened)
			annotatable[object] = false;
	}
	return annotatable;
}

static void add_row(struct profile *profile, u32 object, const struct waiting_block *block)
{
	struct location_key end = { .offset = block->key.end, .object = object };
	struct location_key start = { .offset = end.offset - block->key.length, .object = object };
	struct block_row row = { .key.context = block->key.context,
				 .records = block->records,
				 .cycles = block->cycles };

	row.key.end = profile__add_location(profile, &end);
	row.key.start = block->key.length ? profile__add_location(profile, &start) : NO_ID;
	event__add_block(profile->events.items[block->key.event], &row);
}

void import_blocks__finish(const struct import_blocks *blocks, const struct replay *replay)
{
	const vec_u32 *objects = &replay->resolver.objects;
	struct profile *profile = replay->resolver.profile;
	AUTO_FREE bool *annotatable = NULL;

	if (blocks->has_records && !blocks->has_cycles)
		profile__note(profile, "No IPC or Cycle: the branch records have no cycle counts.");
	if (blocks->has_filtered)
		profile__note(profile, "No IPC or Cycle from records of only some kinds of branch "
				       "(record all with perf record -b).");
	if (!blocks->waiting.len)
		return;
	annotatable = find_annotatable(&replay->resolver);
	table_for_each(struct waiting_block, block, &blocks->waiting) {
		u32 object =
			block->key.file < objects->len ? objects->items[block->key.file] : NO_ID;

		if (object != NO_ID && annotatable[object])
			add_row(profile, object, block);
	}
}
