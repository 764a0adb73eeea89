#include "analysis/sharing/touches.h"

#include "arch/operand.h"
#include "base/sort.h"
#include "base/text.h"
#include "profile/data_src.h"

/* How far a store's code may lie past the load whose value it writes back. */
#define WRITE_BACK_REACH 128
/* A store that runs once in a while could have one sample by chance. */
#define WRITE_BACK_SAMPLES 2

/* Memory is an image's, a file's that is mapped shared, or the kernel's. */
struct line_key {
	u64 image;
	u64 device, inode;
	const char *segments; /* for System V memory: whose numbers the inode is among */
	u64 start;
};

/* The sampled stores of one thread, in one function, to one address. */
struct stores {
	struct stores_key {
		u64 function;
		u32 object, line, tid, offset;
	} key;
	u64 first, last; /* of their code */
	u64 samples;
};

/* What a pass over the hardware's samples does with each. */
typedef void touch_taker(struct touches *touches, struct touch touch);

struct table touches__new_lines(void)
{
	return SET_OF(struct line_key);
}

void touches__free(struct touches *touches)
{
	vec_free(&touches->all);
}

double touches__kept(const struct event *event)
{
	return MAX(event->reservoir.limit, 1) / (double)UINT32_MAX;
}

/* A segment's inode is its id, which a memfd, or a segment of another container, can have too. */
static const char *segments_of(const struct profile *profile, const struct place *place,
			       const struct container *container)
{
	const char *name = place->key.object == NO_ID
				   ? NULL
				   : profile__object(profile, place->key.object)->key.name;

	if (!name || !text__starts_with(name, "SYSV"))
		return NULL;
	return container->pod ?: container->id ?: name;
}

static struct line_key key_of(const struct profile *profile, const struct touch *touch)
{
	const struct context *context = profile__context(profile, touch->code->key.context);
	const struct place *place = profile__place(profile, touch->place);
	/* The inodes, kernel addresses and clocks of two boots have nothing in common. */
	bool one_boot = !profile->info.several_hosts &&
			(profile->info.boot_id || touch->event->kind != EVENT_STALL);
	struct line_key key = { .image = context->key.image, .start = touch->address };

	if (place->key.device || place->key.inode) {
		key.device = place->key.device;
		key.inode = place->key.inode;
		key.segments = segments_of(profile, place, &context->container);
		key.start = touch->place_offset;
	}
	if (one_boot && (key.device || key.inode || place->key.kind == PLACE_KERNEL))
		key.image = NO_ID;
	key.start &= grain__mask(GRAIN_LINE);
	return key;
}

static void add(struct touches *touches, struct touch touch, u32 size)
{
	const struct code_row_key *code = &touch.code->key;

	touch.writes |= (code->data_src & (DATA_SRC_STORE | DATA_SRC_LOCKED)) ||
			(code->flags & CODE_WRITES_BACK);
	if (touch.offset != UNKNOWN_OFFSET)
		touch.size = MIN(size, (u32)CACHE_LINE_BYTES - touch.offset);
	vec_push(&touches->all, touch);
}

static struct touch touch_of_access(const struct event *event, const struct access *access)
{
	const struct code_row *code = event__code_row(event, access->code_row);
	double measure = event->kind == EVENT_MEMORY ? MAX(access->weight, 1)
						     : event__access_period(event, code);

	return (struct touch){ .event = event,
			       .code = code,
			       .time = access->time,
			       .address = access->address,
			       .place_offset = access->offset,
			       .samples = 1,
			       .measure = measure / touches__kept(event),
			       .place = access->place,
			       .tid = access->tid,
			       .cpu = access->cpu,
			       .offset = access->address % CACHE_LINE_BYTES };
}

static struct touch touch_of_row(const struct profile *profile, const struct event *event,
				 const struct data_row *row)
{
	const struct code_row *code = event__code_row(event, row->key.code_row);

	return (struct touch){ .event = event,
			       .code = code,
			       .address = row->key.address,
			       .place_offset = row->key.offset,
			       .samples = row->totals.samples,
			       .measure = (double)event__measure(event, &row->totals),
			       .place = row->key.place,
			       .tid = profile__context(profile, code->key.context)->key.tid,
			       .cpu = NO_CPU,
			       .offset = row->key.grain == GRAIN_BYTE
						 ? row->key.address % CACHE_LINE_BYTES
						 : UNKNOWN_OFFSET };
}

static u64 time_of(const void *touch)
{
	return ((const struct touch *)touch)->time;
}

static u64 line_of(const void *touch)
{
	return ((const struct touch *)touch)->line;
}

static void sort_touches(struct touches *touches)
{
	vec_sort_by(&touches->all, time_of);
	vec_sort_by(&touches->all, line_of);
}

static const struct location *location_of(const struct touches *touches, const struct touch *touch)
{
	return profile__location(touches->profile, touch->code->key.location);
}

static struct stores_key stores_key_of(const struct location *at, const struct touch *touch)
{
	return (struct stores_key){ at->function, at->key.object, touch->line, touch->tid,
				    touch->offset };
}

/*
 * The decoder misses an `x += n` whose address is worked out twice, as at -O0. Its store has
 * samples only while the line is not contended, and they show what its load is.
 */
static void mark_written_back(struct touches *touches)
{
	CLEANUP(table__free) struct table table = TABLE_OF(struct stores);

	vec_for_each(touch, &touches->all) {
		const struct location *at = location_of(touches, touch);
		struct stores_key key = stores_key_of(at, touch);
		struct stores *stores;

		if (!data_src__is_plain_store(touch->code->key.data_src))
			continue;
		stores = table__intern(&table, &key);
		stores->first = stores->samples++ ? MIN(stores->first, at->address) : at->address;
		stores->last = MAX(stores->last, at->address);
	}
	vec_for_each(touch, &touches->all) {
		const struct location *at = location_of(touches, touch);
		struct stores_key key = stores_key_of(at, touch);
		const struct stores *stores = table__find(&table, &key);

		touch->writes |= stores && stores->samples >= WRITE_BACK_SAMPLES &&
				 at->address < stores->last &&
				 at->address + WRITE_BACK_REACH >= stores->first;
	}
}

static bool has_several_threads(const struct event *event)
{
	vec_for_each(access, &event->reservoir.accesses) {
		if (access->tid != event->reservoir.accesses.items->tid)
			return true;
	}
	return false;
}

void touches__add_timed(struct touches *touches, const struct event *event)
{
	vec_for_each(access, &event->reservoir.accesses)
		touches->samples += !access->inferred;
	if (!has_several_threads(event))
		return;
	vec_for_each(access, &event->reservoir.accesses) {
		struct touch touch = touch_of_access(event, access);
		struct line_key key = key_of(touches->profile, &touch);

		if (access->inferred)
			continue;
		touch.line = table__intern_id(touches->lines, &key);
		add(touches, touch, access->size);
	}
	mark_written_back(touches);
	sort_touches(touches);
}

/* Rows have every sample, unless they were made without threads or addresses. */
static bool rows_tell_more(const struct profile *profile, const struct event *event)
{
	u64 exact = 0;

	table_for_each(struct data_row, row, &event->data_rows)
		exact += row->key.grain == GRAIN_BYTE ? row->totals.samples : 0;
	return !event->reservoir.accesses.len ||
	       (profile->info.has_tid && exact >= event->reservoir.accesses.len);
}

static void pass_over(struct touches *touches, const struct event *event, touch_taker *take)
{
	if (!rows_tell_more(touches->profile, event)) {
		vec_for_each(access, &event->reservoir.accesses)
			take(touches, touch_of_access(event, access));
		return;
	}
	table_for_each(struct data_row, row, &event->data_rows) {
		if (row->key.grain <= GRAIN_LINE)
			take(touches, touch_of_row(touches->profile, event, row));
	}
}

static void note_if_snooped(struct touches *touches, struct touch touch)
{
	struct line_key key = key_of(touches->profile, &touch);

	touches->samples += touch.samples;
	if (snoop__of(touch.code->key.data_src) != SNOOP_NONE)
		table__intern(touches->lines, &key);
}

static void add_if_noted(struct touches *touches, struct touch touch)
{
	const struct location *at = location_of(touches, &touch);
	struct line_key key = key_of(touches->profile, &touch);
	const struct line_key *line = table__find(touches->lines, &key);
	struct operand operand = {};

	if (!line)
		return;
	if (at->byte_count && !(touch.code->key.flags & CODE_INEXACT))
		operand = arch__operand(
			(struct code_bytes){ at->bytes, at->byte_count, at->bits, at->address });
	touch.line = table__id(touches->lines, line);
	touch.writes = operand.modified;
	add(touches, touch, operand.size);
}

void touches__add_snooped(struct touches *touches)
{
	touch_taker *const passes[] = { note_if_snooped, add_if_noted };

	array_for_each(take, passes) {
		vec_for_each(event, &touches->profile->events) {
			if ((*event)->kind == EVENT_MEMORY)
				pass_over(touches, *event, *take);
		}
	}
	sort_touches(touches);
}

bool touches__next_line(const struct touches *touches, struct line_touches *line)
{
	size_t first = line->items ? (size_t)(line->items - touches->all.items) + line->len : 0;

	if (first == touches->all.len)
		return false;
	*line = (struct line_touches){ &touches->all.items[first], 1 };
	while (first + line->len < touches->all.len &&
	       line->items[line->len].line == line->items->line)
		line->len++;
	return true;
}
