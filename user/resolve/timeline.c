#include "resolve/timeline.h"

#define NEVER UINT64_MAX
/* Moving so many takes no time to speak of. */
#define FEW_SPANS 256

struct span_block {
	size_t users;
	struct span spans[];
};

bool backing__equal(const struct backing *a, const struct backing *b)
{
	return a->kind == b->kind && a->file == b->file && a->bias == b->bias;
}

static void free_live(struct timeline *timeline)
{
	if (timeline->block && !--timeline->block->users)
		free(timeline->block);
	timeline->block = NULL;
	timeline->headroom = 0;
	timeline->live = (typeof(timeline->live)){};
}

void timeline__free(struct timeline *timeline)
{
	free_live(timeline);
	vec_free(&timeline->retired);
}

size_t timeline__capacity(const struct timeline *timeline)
{
	return timeline->headroom + timeline->live.capacity + timeline->retired.capacity;
}

void timeline__copy(struct timeline *timeline, const struct timeline *from)
{
	*timeline = (struct timeline){ .live = { from->live.items, from->live.len, from->live.len },
				       .block = from->block };
	if (timeline->block)
		timeline->block->users++;
}

static void retire(struct timeline *timeline, struct span span, struct range within, u64 time)
{
	size_t len = timeline->retired.len;

	span.range.start = MAX(span.range.start, within.start);
	span.range.end = MIN(span.range.end, within.end);
	span.died = time;
	timeline->unsorted |= len && timeline->retired.items[len - 1].died > time;
	timeline->replacements++;
	vec_push(&timeline->retired, span);
}

/* Takes a block of its own, with room for `wanted` more at the end, and if large at the start. */
static void grow(struct timeline *timeline, size_t wanted)
{
	size_t len = timeline->live.len, room = wanted + 8 + len / 2;
	size_t headroom = len > FEW_SPANS ? room : 0;
	struct span_block *block = alloc__resize(
		NULL, 1, sizeof(*block) + (headroom + len + room) * sizeof(struct span));

	block->users = 1;
	if (len)
		memcpy(block->spans + headroom, timeline->live.items, len * sizeof(struct span));
	free_live(timeline);
	timeline->block = block;
	timeline->headroom = headroom;
	timeline->live = (typeof(timeline->live)){ block->spans + headroom, len, len + room };
}

/* It moves the shorter side: the kernel maps downwards, so most new spans go near the start. */
static void splice_live(struct timeline *timeline, size_t first, size_t end,
			const struct span *pieces, size_t count)
{
	ptrdiff_t growth = (ptrdiff_t)count - (ptrdiff_t)(end - first);
	size_t len = timeline->live.len, room = timeline->live.capacity - len;
	bool moves_start = len - end > MAX(first, FEW_SPANS);

	if (!timeline->block || timeline->block->users > 1 ||
	    growth > (ptrdiff_t)(moves_start ? timeline->headroom : room))
		grow(timeline, count);
	if (moves_start) {
		memmove(timeline->live.items - growth, timeline->live.items,
			first * sizeof(*pieces));
		timeline->live.items -= growth;
		timeline->live.capacity += growth;
		timeline->headroom -= growth;
	} else {
		memmove(timeline->live.items + first + count, timeline->live.items + end,
			(len - end) * sizeof(*pieces));
	}
	memcpy(timeline->live.items + first, pieces, count * sizeof(*pieces));
	timeline->live.len += growth;
}

/* The kernel calls one mapping anonymous at first, and the heap once it has grown. */
static bool is_only_renamed(const struct span *old, const struct span *added)
{
	return added && old->backing.kind == BACKING_ANONYMOUS &&
	       added->backing.kind == BACKING_HEAP;
}

/*
 * Puts `added`, or nothing, in place of all in `range`. Only what it differs from is retired, and
 * equal neighbours are joined, so that an allocator's endless mmap calls cost no memory.
 */
static void replace(struct timeline *timeline, struct range range, struct span *added, u64 time)
{
	size_t first = vec_partition(&timeline->live, it->range.end < range.start);
	size_t end = vec_partition(&timeline->live, it->range.start <= range.end);
	struct span left = {}, right = {}, pieces[3];
	size_t count = 0;

	for (size_t i = first; i < end; i++) {
		const struct span *old = &timeline->live.items[i];

		if (added && backing__equal(&old->backing, &added->backing)) {
			added->range.start = MIN(added->range.start, old->range.start);
			added->range.end = MAX(added->range.end, old->range.end);
			added->born = MIN(added->born, old->born);
			added->contested = MAX(added->contested, old->contested);
			continue;
		}
		if (old->range.start < range.end && old->range.end > range.start) {
			bool retires = !is_only_renamed(old, added);

			if (retires)
				retire(timeline, *old, range, time);
			if (added)
				added->contested = MAX(added->contested,
						       MAX(retires ? time : 0, old->contested));
		}
		if (old->range.start < range.start) {
			left = *old;
			left.range.end = range.start;
		}
		if (old->range.end > range.end) {
			right = *old;
			right.range.start = range.end;
		}
	}
	if (left.range.end)
		pieces[count++] = left;
	if (added)
		pieces[count++] = *added;
	if (right.range.end)
		pieces[count++] = right;
	splice_live(timeline, first, end, pieces, count);
}

void timeline__set(struct timeline *timeline, struct range range, struct backing backing, u64 time)
{
	struct span span = { .range = range, .backing = backing, .died = NEVER };

	/* mremap leaves no record, and nearly always moves anonymous memory. */
	span.born = backing.file ? time : 0;
	span.contested = timeline->cleared;
	replace(timeline, range, &span, time);
}

void timeline__clear(struct timeline *timeline, struct range range, u64 time)
{
	u32 before = timeline->replacements;

	if (range.start < range.end)
		replace(timeline, range, NULL, time);
	if (timeline->replacements != before)
		timeline->cleared = MAX(timeline->cleared, time);
}

static int compare_deaths(const void *a, const void *b)
{
	return COMPARE(((const struct span *)a)->died, ((const struct span *)b)->died);
}

/* How many retired spans were gone by `time`. */
static size_t dead_by(struct timeline *timeline, u64 time)
{
	if (timeline->unsorted)
		vec_sort(&timeline->retired, compare_deaths);
	timeline->unsorted = false;
	return vec_partition(&timeline->retired, it->died <= time);
}

void timeline__forget(struct timeline *timeline, u64 time)
{
	size_t dead = dead_by(timeline, time);

	if (dead == timeline->retired.len)
		vec_free(&timeline->retired);
	else
		vec_remove(&timeline->retired, 0, dead);
}

static void want_file(const struct span *span)
{
	if (span->backing.file)
		span->backing.file->origin.wanted = true;
}

void timeline__want_files(const struct timeline *timeline)
{
	vec_for_each(span, &timeline->live)
		want_file(span);
	vec_for_each(span, &timeline->retired)
		want_file(span);
}

const struct span *timeline__next(const struct timeline *timeline, u64 address)
{
	size_t at = vec_partition(&timeline->live, it->range.end <= address);

	return at < timeline->live.len ? &timeline->live.items[at] : NULL;
}

const struct span *timeline__find(struct timeline *timeline, u64 address, struct time_range times)
{
	const struct span *span = timeline__next(timeline, address);

	if (span && span->range.start > address)
		span = NULL;
	if (!span || times.first < span->contested) {
		for (size_t i = dead_by(timeline, times.first); i < timeline->retired.len; i++) {
			const struct span *old = &timeline->retired.items[i];

			if (old->range.start <= address && address < old->range.end) {
				span = old;
				break;
			}
		}
	}
	if (!span || span->backing.kind == BACKING_NONE)
		return NULL;
	return span->born <= times.first && times.last < span->died ? span : NULL;
}
