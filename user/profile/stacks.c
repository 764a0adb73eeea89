#include "profile/stacks.h"

u32 profile__add_cut(struct profile *profile, enum stack_cut cut)
{
	struct object marks = { .key.kind = OBJECT_MARK, .binary = NO_ID };
	u32 location;

	if (cut == CUT_NONE)
		return 0;
	location = profile__add_location(
		profile, &(struct location_key){ cut, profile__add_object(profile, &marks), 0 });
	profile__location(profile, location)->symbol = profile__string(profile, TRUNCATED_FRAME);
	return profile__add_frame(profile, location, 0);
}

enum stack_cut profile__mark(const struct profile *profile, u32 location)
{
	const struct location_key *key = &profile__location(profile, location)->key;

	if (profile__object(profile, key->object)->key.kind != OBJECT_MARK)
		return CUT_NONE;
	/* The number may come from a file. */
	return key->offset && key->offset < CUT_COUNT ? (enum stack_cut)key->offset : CUT_NO_RULE;
}

const char *stack_cut__name(enum stack_cut cut)
{
	static const char *const names[CUT_COUNT] = {
		[CUT_NONE] = "complete",   [CUT_DEPTH] = "too_deep",
		[CUT_NO_RULE] = "no_rule", [CUT_UNREADABLE] = "unreadable",
		[CUT_NO_ROOM] = "no_room", [CUT_FOLDED] = "folded",
		[CUT_SKID] = "skid",
	};

	return names[cut];
}

static void count(struct stack_counts *counts, const u8 *cuts, u32 stack, u64 samples)
{
	*(stack ? &counts->by_cut[cuts[stack]] : &counts->without_callers) += samples;
}

struct stack_counts event__count_stacks(const struct event *event, const struct profile *profile)
{
	AUTO_FREE u8 *cuts = alloc__zeroed(profile->frames.len + 1, sizeof(*cuts));
	struct stack_counts counts = {};

	for (u32 stack = 1; stack <= profile->frames.len; stack++) {
		const struct frame_key *frame = profile__frame(profile, stack);

		cuts[stack] = frame->callers ? cuts[frame->callers]
					     : profile__mark(profile, frame->location);
	}
	table_for_each(struct code_row, row, &event->code_rows)
		count(&counts, cuts, row->key.stack, row->totals.samples);
	table_for_each(struct other_row, row, &event->other_rows)
		count(&counts, cuts, row->key.stack, row->totals.samples);
	return counts;
}

bool event__has_stacks(const struct event *event)
{
	table_for_each(struct code_row, row, &event->code_rows) {
		if (row->key.stack)
			return true;
	}
	table_for_each(struct other_row, row, &event->other_rows) {
		if (row->key.stack)
			return true;
	}
	return false;
}

bool profile__has_stacks(const struct profile *profile)
{
	vec_for_each(event, &profile->events) {
		if (event__has_stacks(*event))
			return true;
	}
	return table__find(&profile->objects, &(struct object_key){ .kind = OBJECT_MARK });
}

bool *profile__find_mere_frames(const struct profile *profile)
{
	bool *found = alloc__zeroed(profile->locations.len, sizeof(*found));

	table_for_each(struct frame, frame, &profile->frames)
		found[frame->key.location] = true;
	vec_for_each(event, &profile->events) {
		table_for_each(struct code_row, row, &(*event)->code_rows)
			found[row->key.location] = false;
		table_for_each(struct block_row, row, &(*event)->block_rows) {
			found[row->key.end] = false;
			if (row->key.start != NO_ID)
				found[row->key.start] = false;
		}
	}
	return found;
}
