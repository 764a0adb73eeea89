#include "analysis/main_caller.h"

#include "hist/generic_code.h"
#include "profile/stacks.h"

struct known_location {
	u32 key;
	bool is_generic;
};

struct caller_count {
	struct caller_key {
		struct identity function;
		u64 group;
	} key;
	u64 samples;
};

struct caller_tally caller_tally__of(const struct profile *profile)
{
	return (struct caller_tally){ profile, TABLE_OF(struct known_location),
				      TABLE_OF(struct caller_count) };
}

void caller_tally__free(struct caller_tally *tally)
{
	table__free(&tally->generic);
	table__free(&tally->counts);
}

static bool is_generic(struct caller_tally *tally, u32 location)
{
	u32 count = tally->generic.len;
	struct known_location *known = table__intern(&tally->generic, &location);

	if (tally->generic.len > count)
		known->is_generic = location__is_generic(tally->profile, location);
	return known->is_generic;
}

/* NO_ID if the stack ends, or is cut short, before one. */
static u32 nearest_caller(struct caller_tally *tally, u32 stack)
{
	const struct frame_key *frame;

	for (; (frame = profile__frame(tally->profile, stack)); stack = frame->callers) {
		if (!is_generic(tally, frame->location))
			return profile__mark(tally->profile, frame->location) ? NO_ID
									      : frame->location;
	}
	return NO_ID;
}

void caller_tally__add(struct caller_tally *tally, u32 group, const struct code_row *row,
		       u64 samples, struct main_caller *lead)
{
	struct caller_key key = { .group = group };
	struct caller_count *count;
	struct code_row call = {};

	if (!row->key.stack || !is_generic(tally, row->key.location))
		return;
	call.key.location = nearest_caller(tally, row->key.stack);
	if (call.key.location == NO_ID)
		return;
	key.function = columns__named("symbol")->identify(
		&(struct row){ .profile = tally->profile, .code = &call }, NULL);
	count = table__intern(&tally->counts, &key);
	count->samples += samples;
	if (count->samples > lead->samples)
		*lead = (struct main_caller){ call.key.location, count->samples };
}

void main_caller__format(const struct main_caller *caller, const struct profile *profile,
			 struct cell *cell)
{
	struct code_row call = { .key.location = caller->location };

	cell__clear(cell);
	if (caller->samples)
		column__format(columns__named("symbol"),
			       &(struct entry){ .first = { .profile = profile, .code = &call } },
			       cell);
}
