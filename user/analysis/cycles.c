/* An annotation's IPC and Cycle columns, from the branch records that end in its function. */
#include "analysis/steps.h"
#include "hist/hist.h"

struct timing {
	u64 records;
	u64 cycles;
};

/* The records that end at one line. */
struct ending {
	struct timing all;
	struct timing longest; /* those of them that begin at `start`, the lowest */
	u64 start;
	u32 rank; /* how many instructions are before the line */
};

static size_t lines_below(const struct annotation *annotation, u64 address)
{
	return vec_partition(&annotation->lines, it->address < address);
}

static void timing__add(struct timing *timing, const struct block_row *row)
{
	timing->records += row->records;
	timing->cycles += row->cycles;
}

static void add_row(const struct annotation *annotation, const struct block_row *row,
		    struct ending *endings)
{
	const struct profile *profile = annotation->profile;
	const struct function *function = &annotation->function;
	u64 end = function__address(function, profile__location(profile, row->key.end)), start;
	size_t line = lines_below(annotation, end);
	struct ending *ending = &endings[line];
	const struct location *target;

	if (line == annotation->lines.len || annotation->lines.items[line].address != end)
		return;
	timing__add(&ending->all, row);
	target = row->key.start == NO_ID ? NULL : profile__location(profile, row->key.start);
	if (!target || !function__holds(function, profile, target))
		return;
	start = function__address(function, target);
	if (start >= end)
		return;
	if (!ending->longest.records || start < ending->start)
		*ending = (struct ending){ .all = ending->all, .start = start };
	if (start == ending->start)
		timing__add(&ending->longest, row);
}

static bool is_wanted(const struct annotation *annotation, const struct view *view,
		      const struct event *event, const struct block_row *row)
{
	const struct profile *profile = annotation->profile;
	struct code_row code = { .key = { .location = row->key.end, .context = row->key.context } };

	return row->records && row->cycles &&
	       hist__accepts(view, &(struct row){ profile, event, &code, NULL });
}

static void fill_lines(struct annotation *annotation, size_t event, struct ending *endings)
{
	size_t taken = annotation->lines.len; /* the lowest line that has an IPC */

	for (size_t at = 1; at < annotation->lines.len; at++)
		endings[at].rank = endings[at - 1].rank + !annotation->lines.items[at - 1].overlaps;
	for (size_t end = annotation->lines.len; end-- > 0;) {
		const struct ending *ending = &endings[end];
		size_t first;
		double ipc;

		if (!ending->all.records)
			continue;
		annotation__samples(annotation, end, event)->cycles =
			ending->all.cycles / ending->all.records;
		annotation->events[event].has_blocks = true;
		if (!ending->longest.records || !annotation->has_code)
			continue;
		first = lines_below(annotation, ending->start);
		ipc = (ending->rank - endings[first].rank + 1) * (double)ending->longest.records /
		      (double)ending->longest.cycles;
		for (size_t at = first; at <= end && at < taken; at++)
			annotation__samples(annotation, at, event)->ipc = ipc;
		taken = MIN(taken, first);
	}
}

void cycles__fill(struct annotation *annotation, const struct view *view,
		  const struct function_rows *rows)
{
	for (size_t i = 0; rows->events && i < annotation->profile->events.len; i++) {
		const struct event *event = annotation->profile->events.items[i];
		AUTO_FREE struct ending *endings = NULL;

		if (!rows->events[i].blocks.len)
			continue;
		endings = alloc__zeroed(annotation->lines.len, sizeof(*endings));
		vec_for_each(id, &rows->events[i].blocks) {
			const struct block_row *row = table__at(&event->block_rows, *id);

			if (is_wanted(annotation, view, event, row))
				add_row(annotation, row, endings);
		}
		fill_lines(annotation, i, endings);
	}
}
