#include "analysis/sharing/sharing.h"

#include "analysis/sharing/meetings.h"
#include "analysis/sharing/overlap.h"
#include "base/units.h"
#include "hist/hist.h"
#include "profile/stacks.h"

/* With fewer, a line's threads may by chance not have been sampled on the bytes that they share. */
#define HANDOVERS_FOR_OWN_KIND 16
/* Threads that pick among a line's 16 words at random meet on one that often, or more. */
#define CHANCE_ONE_IN 16
#define LONG_WINDOW (3 * NS_PER_MS)

/* The lines of one place that one instruction writes, where each alone has too few samples. */
struct pool {
	struct pool_key {
		u32 place;
		u32 location;
	} key;
	struct meetings meetings;
	struct overlap overlap;
};

struct candidate {
	struct line_touches touches;
	struct meetings meetings;
	struct overlap overlap;
	u32 pool; /* or NO_ID */
};

struct access_key {
	u64 op;
	u32 offset, tid, location, place;
};

struct search_for_lines {
	struct sharing *sharing;
	const struct view *view;
	struct table lines;
	u32 snooped_lines; /* the first so many */
};

static struct row row_of(const struct profile *profile, const struct touch *touch)
{
	return (struct row){ profile, touch->event, touch->code, NULL };
}

static u64 op_of(const struct code_row *code)
{
	return code->key.data_src & (DATA_SRC_OP_MASK | DATA_SRC_LOCKED);
}

static int compare_accesses(const void *a, const void *b)
{
	const struct line_access *left = a, *right = b;

	return COMPARE(left->offset, right->offset)
		       ?: COMPARE(left->tid, right->tid)
		       ?: COMPARE(row__location(&left->row)->address, row__location(&right->row)->address)
		       ?: COMPARE(left->row.code->key.location, right->row.code->key.location)
		       ?: COMPARE(op_of(left->row.code), op_of(right->row.code))
		       ?: COMPARE(left->place, right->place);
}

static struct line_access access_of(const struct profile *profile, const struct touch *touch)
{
	u32 image = profile__context(profile, touch->code->key.context)->key.image;

	return (struct line_access){ .row = row_of(profile, touch),
				     .address = touch->address,
				     .place_offset = touch->place_offset,
				     .place = touch->place,
				     .pid = profile->images.items[image].pid,
				     .tid = touch->tid,
				     .offset = touch->offset,
				     .size = touch->size,
				     .writes = touch->writes };
}

static void add_accesses(struct shared_line *line, const struct profile *profile,
			 struct line_touches touches)
{
	CLEANUP(table__free) struct table keys = SET_OF(struct access_key);
	CLEANUP(caller_tally__free) struct caller_tally callers = caller_tally__of(profile);

	vec_for_each(touch, &touches) {
		enum snoop snoop = snoop__of(touch->code->key.data_src);
		struct access_key key = { op_of(touch->code), touch->offset, touch->tid,
					  touch->code->key.location, touch->place };
		u32 index = table__intern_id(&keys, &key);
		struct line_access *access;

		if (index == line->accesses.len)
			vec_push(&line->accesses, access_of(profile, touch));
		access = &line->accesses.items[index];
		access->samples += touch->samples;
		line->samples += touch->samples;
		caller_tally__add(&callers, index, touch->code, touch->samples, &access->caller);
		if (snoop != SNOOP_NONE) {
			access->transfers[snoop] += touch->samples;
			line->transfers[snoop] += touch->samples;
		}
	}
	vec_sort(&line->accesses, compare_accesses);
}

static void sum_up(struct shared_line *line)
{
	CLEANUP(table__free) struct table threads = SET_OF(u32);
	CLEANUP(table__free) struct table processes = SET_OF(u32);

	vec_for_each(access, &line->accesses) {
		table__intern(&threads, &access->tid);
		table__intern(&processes, &access->pid);
		if (!line->hottest || access->samples > line->hottest->samples) {
			line->hottest = access;
			line->address = access->address & grain__mask(GRAIN_LINE);
		}
	}
	line->threads = threads.len;
	line->processes = processes.len;
}

/* Threads that wake or move each other share the scheduler's lines, whatever their own data is. */
static bool is_minor_in_kernel(const struct search_for_lines *search,
			       const struct shared_line *line, const struct touch *touch)
{
	return line->inferred && line->overhead < LEAST_KERNEL_OVERHEAD &&
	       profile__place(search->sharing->profile, touch->place)->key.kind == PLACE_KERNEL &&
	       !search->view->dsos.len && !search->view->symbols.len;
}

/* `whole` is the measure of which its overhead is a share. */
static void add_line(struct search_for_lines *search, struct shared_line line,
		     struct line_touches touches, u64 whole)
{
	const struct profile *profile = search->sharing->profile;
	bool wanted = false;
	double measure = 0;

	vec_for_each(touch, &touches) {
		struct row row = row_of(profile, touch);

		wanted = wanted || hist__accepts(search->view, &row);
		measure += touch->measure;
	}
	search->sharing->filtered_lines += !wanted;
	if (!wanted)
		return;
	line.overhead = MIN(100 * measure / (double)MAX(whole, 1), 100);
	if (is_minor_in_kernel(search, &line, touches.items)) {
		search->sharing->minor_kernel_lines++;
		return;
	}
	add_accesses(&line, profile, touches);
	sum_up(&line);
	vec_push(&search->sharing->lines, line);
}

static u64 whole_of(const struct event *event)
{
	struct totals whole = event__whole(event);

	return event__measure(event, &whole);
}

static u64 unplaced_transfers(const struct event *event)
{
	u64 samples = 0;

	table_for_each(struct code_row, row, &event->code_rows)
		samples += snoop__of(row->key.data_src) != SNOOP_NONE ? row->totals.samples : 0;
	return samples;
}

static void find_snooped(struct search_for_lines *search)
{
	struct sharing *sharing = search->sharing;
	CLEANUP(touches__free)
	struct touches touches = { .profile = sharing->profile, .lines = &search->lines };
	u64 whole = 0;

	vec_for_each(event, &sharing->profile->events) {
		if ((*event)->kind != EVENT_MEMORY)
			continue;
		whole += whole_of(*event);
		sharing->unplaced_transfers += unplaced_transfers(*event);
	}
	touches__add_snooped(&touches);
	sharing->hardware_samples = touches.samples;
	search->snooped_lines = search->lines.len;
	vec_for_each(touch, &touches.all) {
		if (snoop__of(touch->code->key.data_src) != SNOOP_NONE)
			sharing->unplaced_transfers -=
				MIN(touch->samples, sharing->unplaced_transfers);
	}
	for (struct line_touches on_line = {}; touches__next_line(&touches, &on_line);) {
		struct shared_line line = {};

		overlap__classify(overlap__of_snoops(on_line), &line);
		add_line(search, line, on_line, whole);
	}
}

/* By the instruction that has most of its writes, if one has over half. */
static struct pool_key pool_of(struct line_touches touches)
{
	struct pool_key key = {};
	size_t lead = 0;

	vec_for_each(touch, &touches) {
		if (!touch->writes)
			continue;
		if (!lead)
			key = (struct pool_key){ touch->place, touch->code->key.location };
		lead = key.location == touch->code->key.location ? lead + 1 : lead - 1;
	}
	return key;
}

static u32 join_pool(struct table *pools, const struct candidate *candidate)
{
	struct pool_key key = pool_of(candidate->touches);
	struct pool *pool = table__intern(pools, &key);

	meetings__add(&pool->meetings, &candidate->meetings);
	pool->overlap.same += candidate->overlap.same;
	pool->overlap.apart += candidate->overlap.apart;
	return table__id(pools, pool);
}

/* `pool` is optional. */
static bool judge(const struct candidate *candidate, const struct pool *pool,
		  struct shared_line *line)
{
	int own = meetings__judge(&candidate->meetings);
	int scale = pool ? meetings__judge(&pool->meetings) : own;

	if (scale < 0 || !meetings__go_along(&candidate->meetings, scale))
		return false;
	*line = (struct shared_line){ .inferred = true,
				      .pooled = own < 0,
				      .window = meetings__window(candidate->touches, scale) };
	if (!line->pooled || candidate->meetings.handovers >= HANDOVERS_FOR_OWN_KIND)
		overlap__classify(candidate->overlap, line);
	else if (pool->overlap.same * CHANCE_ONE_IN >= pool->overlap.same + pool->overlap.apart)
		line->kind = SHARING_TRUE;
	else
		line->kind = SHARING_FALSE;
	return true;
}

static void find_timed(struct search_for_lines *search, const struct event *event)
{
	CLEANUP(touches__free)
	struct touches touches = { .profile = search->sharing->profile, .lines = &search->lines };
	CLEANUP(table__free) struct table pools = TABLE_OF(struct pool);
	AUTO_VEC VEC(struct candidate) candidates = {};
	u64 whole = whole_of(event);

	touches__add_timed(&touches, event);
	search->sharing->timer_samples += touches.samples;
	search->sharing->kept = MIN(search->sharing->kept, touches__kept(event));
	for (struct candidate next = {}; touches__next_line(&touches, &next.touches);) {
		if (next.touches.items->line < search->snooped_lines ||
		    !meetings__count(&next.meetings, next.touches))
			continue;
		next.overlap = overlap__of_handovers(next.touches);
		next.pool = meetings__are_plenty(&next.meetings) ? NO_ID : join_pool(&pools, &next);
		vec_push(&candidates, next);
	}
	vec_for_each(candidate, &candidates) {
		struct shared_line line;

		if (judge(candidate,
			  candidate->pool == NO_ID ? NULL : table__at(&pools, candidate->pool),
			  &line))
			add_line(search, line, candidate->touches, whole);
	}
}

static int compare_lines(const void *a, const void *b)
{
	const struct shared_line *left = a, *right = b;

	return COMPARE(snoops__total(right->transfers), snoops__total(left->transfers))
		       ?: COMPARE(right->overhead, left->overhead)
		       ?: COMPARE(left->address, right->address);
}

struct sharing sharing__find(const struct profile *profile, const struct view *view)
{
	struct sharing sharing = { .profile = profile, .kept = 1 };
	struct search_for_lines search = { &sharing, view, touches__new_lines(), 0 };

	find_snooped(&search);
	vec_for_each(event, &profile->events) {
		sharing.has_stacks |= event__has_stacks(*event);
		if ((*event)->kind == EVENT_STALL)
			find_timed(&search, *event);
	}
	table__free(&search.lines);
	vec_sort(&sharing.lines, compare_lines);
	return sharing;
}

void sharing__free(struct sharing *sharing)
{
	vec_for_each(line, &sharing->lines)
		vec_free(&line->accesses);
	vec_free(&sharing->lines);
}

bool sharing__blurs_turns(const struct sharing *sharing, u64 window)
{
	return window >= LONG_WINDOW && profile__is_from_daemon(sharing->profile);
}
