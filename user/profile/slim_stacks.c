/*
 * A stack that weighs enough stays whole. A lighter one keeps as many of its innermost frames as
 * it shares with enough others. The bar is the lowest at which rows and frames fit. The frames that
 * are then to spare go to rows whose light stacks have more in common, which takes no further row.
 */
#include <math.h>

#include "profile/event.h"
#include "profile/slim_steps.h"
#include "profile/stacks.h"

/* Each halves the logarithm of the range in which the bar lies. */
#define SEARCH_STEPS 10
/* A stub shares no frame with any other stack, so for each so many it must reach the bar again. */
#define FRAMES_FOR_A_BAR 4.0

/* How many frames a light stack may keep. */
static const u32 depths[] = { 16, 8, 4, 2, 1, 0 };

/* The innermost frames of some stacks. The first stub has none. */
struct stub {
	struct stub_key {
		u32 location; /* of its outermost frame */
		u32 inner;    /* the stub without that frame */
	} key;
	u32 depth;
	bool is_used;
	double measure;
};

struct weighed_stack {
	u32 key;
	u32 stubs[ARRAY_SIZE(depths)]; /* NO_ID where it is no longer than that */
	u32 stub;		       /* the one that takes its place, or NO_ID */
	double measure;
};

/* The light stacks that will be in one row. */
struct bundle {
	struct code_row_key key;       /* with their stub as its stack */
	u32 stubs[ARRAY_SIZE(depths)]; /* NO_ID where they differ */
	u32 stub;		       /* the one that it gets */
};

struct trimmer {
	struct profile *profile;
	struct event *event;
	struct table stacks, stubs, bundles;
	double total, mean; /* of the samples' measures */
};

static void trimmer__free(struct trimmer *trimmer)
{
	table__free(&trimmer->stacks);
	table__free(&trimmer->stubs);
	table__free(&trimmer->bundles);
}

static struct stub *stub_at(const struct trimmer *trimmer, u32 id)
{
	return table__at(&trimmer->stubs, id);
}

static void find_stubs(struct trimmer *trimmer, struct weighed_stack *weighed)
{
	const struct frame_key *frame = profile__frame(trimmer->profile, weighed->key);
	size_t level = ARRAY_SIZE(depths);

	memset(weighed->stubs, 0xff, sizeof(weighed->stubs));
	for (u32 depth = 0, stub = 0; frame; depth++) {
		if (depth == depths[level - 1])
			weighed->stubs[--level] = stub;
		if (!level)
			return;
		stub = table__intern_id(&trimmer->stubs,
					&(struct stub_key){ frame->location, stub });
		stub_at(trimmer, stub)->depth = depth + 1;
		frame = profile__frame(trimmer->profile, frame->callers);
	}
}

static void weigh(struct trimmer *trimmer, u32 stack, const struct totals *totals)
{
	struct weighed_stack *weighed = stack ? table__intern(&trimmer->stacks, &stack) : NULL;

	if (weighed)
		weighed->measure += (double)event__measure(trimmer->event, totals);
}

static void weigh_all(struct trimmer *trimmer)
{
	struct totals all = event__all_totals(trimmer->event);

	trimmer->total = fmax((double)event__measure(trimmer->event, &all), 1);
	trimmer->mean = trimmer->total / (double)MAX(all.samples, 1);
	table_for_each(struct code_row, row, &trimmer->event->code_rows)
		weigh(trimmer, row->key.stack, &row->totals);
	table_for_each(struct other_row, row, &trimmer->event->other_rows)
		weigh(trimmer, row->key.stack, &row->totals);
	table__intern(&trimmer->stubs, &(struct stub_key){ NO_ID, NO_ID });
	table_for_each(struct weighed_stack, weighed, &trimmer->stacks)
		find_stubs(trimmer, weighed);
}

/* Under half a sample. Most stacks have one, and so some of them can stay when not all do. */
static double luck_of(const struct trimmer *trimmer, u32 stack)
{
	return trimmer->mean * (double)(hash__mix(hash__mix(0, stack), 0) >> 32) * 0x1p-33;
}

static void choose_stubs(const struct trimmer *trimmer, double bar)
{
	AUTO_VEC VEC(struct weighed_stack *) light = {};

	table_for_each(struct stub, stub, &trimmer->stubs)
		*stub = (struct stub){ .key = stub->key, .depth = stub->depth };
	table_for_each(struct weighed_stack, weighed, &trimmer->stacks) {
		weighed->stub = NO_ID;
		if (weighed->measure + luck_of(trimmer, weighed->key) < bar)
			vec_push(&light, weighed);
	}
	for (size_t level = 0; level < ARRAY_SIZE(depths); level++) {
		double least = depths[level] ? bar * (1 + depths[level] / FRAMES_FOR_A_BAR) : 0;

		vec_for_each(it, &light) {
			if ((*it)->stub == NO_ID && (*it)->stubs[level] != NO_ID)
				stub_at(trimmer, (*it)->stubs[level])->measure += (*it)->measure;
		}
		vec_for_each(it, &light) {
			u32 stub = (*it)->stubs[level];

			if ((*it)->stub != NO_ID || stub == NO_ID ||
			    stub_at(trimmer, stub)->measure < least)
				continue;
			(*it)->stub = stub;
			stub_at(trimmer, stub)->is_used = true;
		}
	}
}

/* At most. */
static u64 count_frames(const struct trimmer *trimmer)
{
	AUTO_FREE bool *seen = alloc__zeroed(trimmer->profile->frames.len + 1, sizeof(*seen));
	u64 count = 1;

	table_for_each(struct weighed_stack, weighed, &trimmer->stacks) {
		for (u32 stack = weighed->stub == NO_ID ? weighed->key : 0; stack && !seen[stack];
		     stack = profile__frame(trimmer->profile, stack)->callers) {
			seen[stack] = true;
			count++;
		}
	}
	table_for_each(struct stub, stub, &trimmer->stubs)
		count += stub->is_used ? stub->depth : 0;
	return count;
}

static u32 stub_of(const struct trimmer *trimmer, u32 stack)
{
	const struct weighed_stack *weighed = table__find(&trimmer->stacks, &stack);

	return weighed ? weighed->stub : NO_ID;
}

/* A number for what would become of a stack. */
static u32 number_heir(const void *context, u32 stack)
{
	const struct trimmer *trimmer = context;
	u32 stub = stub_of(trimmer, stack);

	return stub == NO_ID ? stack : trimmer->profile->frames.len + 1 + stub;
}

static void add_to_bundle(struct trimmer *trimmer, struct code_row_key key)
{
	const struct weighed_stack *weighed = table__find(&trimmer->stacks, &key.stack);
	u32 known = trimmer->bundles.len;
	struct bundle *bundle;

	if (!weighed || weighed->stub == NO_ID)
		return;
	key.stack = weighed->stub;
	bundle = table__intern(&trimmer->bundles, &key);
	for (size_t level = 0; level < ARRAY_SIZE(depths); level++) {
		bool is_common = trimmer->bundles.len > known ||
				 bundle->stubs[level] == weighed->stubs[level];

		bundle->stubs[level] = is_common ? weighed->stubs[level] : NO_ID;
	}
}

/* Each gets its longest common stub from that level on, unless the one that it has is longer. */
static void deepen_bundles(const struct trimmer *trimmer, size_t first_level)
{
	table_for_each(struct stub, stub, &trimmer->stubs)
		stub->is_used = false;
	table_for_each(struct bundle, bundle, &trimmer->bundles) {
		size_t level = first_level;

		while (bundle->stubs[level] == NO_ID)
			level++;
		bundle->stub = depths[level] > stub_at(trimmer, bundle->key.stack)->depth
				       ? bundle->stubs[level]
				       : bundle->key.stack;
		stub_at(trimmer, bundle->stub)->is_used = true;
	}
}

static void use_spare_frames(struct trimmer *trimmer, u64 frames)
{
	table_for_each(struct code_row, row, &trimmer->event->code_rows)
		add_to_bundle(trimmer, row->key);
	table_for_each(struct other_row, row, &trimmer->event->other_rows)
		add_to_bundle(trimmer, other_row__code_key(row));
	for (size_t level = 0; level < ARRAY_SIZE(depths); level++) {
		deepen_bundles(trimmer, level);
		if (count_frames(trimmer) <= frames)
			return;
	}
}

static u32 add_heir(const struct trimmer *trimmer, struct code_row_key key)
{
	u32 stack = key.stack;
	const struct bundle *bundle;

	key.stack = stub_of(trimmer, stack);
	bundle = table__find(&trimmer->bundles, &key);
	if (!bundle)
		return stack;
	stack = profile__add_cut(trimmer->profile, CUT_FOLDED);
	for (u32 stub = bundle->stub; stub; stub = stub_at(trimmer, stub)->key.inner)
		stack = profile__add_frame(trimmer->profile, stub_at(trimmer, stub)->key.location,
					   stack);
	return stack;
}

typedef u32 stack_mapper(const void *context, u32 stack);

/* If each row had the stack that `map` gives it, or none for NULL. */
static struct row_pair count_rows(const struct event *event, stack_mapper *map, const void *context)
{
	CLEANUP(table__free) struct table code = SET_OF(struct code_row_key);
	CLEANUP(table__free) struct table other = SET_OF(struct other_row_key);

	table_for_each(struct code_row, row, &event->code_rows) {
		struct code_row_key key = row->key;

		key.stack = map ? map(context, key.stack) : 0;
		table__intern(&code, &key);
	}
	table_for_each(struct other_row, row, &event->other_rows)
		table__intern(&other,
			      &(struct other_row_key){ row->key.context,
						       map ? map(context, row->key.stack) : 0 });
	return (struct row_pair){ code.len, other.len };
}

struct row_pair event__rows_without_stacks(const struct event *event)
{
	return event__has_stacks(event)
		       ? count_rows(event, NULL, NULL)
		       : (struct row_pair){ event->code_rows.len, event->other_rows.len };
}

static bool fits(const struct trimmer *trimmer, double bar, u64 rows, u64 frames)
{
	struct row_pair count;

	choose_stubs(trimmer, bar);
	if (count_frames(trimmer) > frames)
		return false;
	count = count_rows(trimmer->event, number_heir, trimmer);
	return count.code + count.other <= rows;
}

static void move_rows(const struct trimmer *trimmer)
{
	struct event *event = trimmer->event;
	AUTO_FREE struct code_row_key *keys = alloc__zeroed(event->code_rows.len, sizeof(*keys));
	CLEANUP(table__free) struct table others = event->other_rows;

	for (u32 id = 0; id < event->code_rows.len; id++) {
		keys[id] = event__code_row(event, id)->key;
		keys[id].stack = add_heir(trimmer, keys[id]);
	}
	event__rekey(event, keys);
	event->other_rows = TABLE_OF(struct other_row);
	table_for_each(struct other_row, row, &others) {
		row->key.stack = add_heir(trimmer, other_row__code_key(row));
		event__add_other(event, row->key, &row->totals);
	}
}

void slim__stacks(struct profile *profile, struct event *event, u32 more_rows, u32 frames)
{
	CLEANUP(trimmer__free)
	struct trimmer trimmer = { .profile = profile,
				   .event = event,
				   .stacks = TABLE_OF(struct weighed_stack),
				   .stubs = TABLE_OF(struct stub),
				   .bundles = TABLE_OF(struct bundle) };
	struct row_pair bare = event__rows_without_stacks(event);
	u64 rows = bare.code + bare.other + more_rows;
	double low, high;

	weigh_all(&trimmer);
	if (!trimmer.stacks.len || fits(&trimmer, 0, rows, frames))
		return;
	low = trimmer.mean / 4;
	high = 2 * trimmer.total;
	for (int step = 0; step < SEARCH_STEPS; step++) {
		double middle = sqrt(low * high);

		*(fits(&trimmer, middle, rows, frames) ? &high : &low) = middle;
	}
	choose_stubs(&trimmer, high);
	use_spare_frames(&trimmer, frames);
	move_rows(&trimmer);
	profile__note(profile,
		      "To bound the store, rarely sampled stacks lost their outer frames.");
}
