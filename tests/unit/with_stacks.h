/* Gives stacks to a made-up profile that has none, as if it had been sampled with -g. */
#pragma once

#include "made_up.h"

#include "profile/stacks.h"

/* "main;work", outermost first. They are functions of object 0; a first one "" is a mark. */
static inline u32 stack_named(struct profile *profile, const char *names)
{
	AUTO_FREE char *copy = alloc__string(names);
	char *rest = copy;
	u32 stack = 0;

	for (const char *name; (name = strsep(&rest, ";"));) {
		u64 offset = (hash__bytes(name, strlen(name)) << 8) + 5;

		stack = *name ? profile__add_frame(
					profile,
					add_location(profile, 0, offset, RETURN_ADDRESS, name),
					stack)
			      : profile__add_cut(profile, CUT_DEPTH);
	}
	return stack;
}

static inline u32 row_with_stack(struct event *event, const struct table *rows, u32 id, u32 stack,
				 const struct totals *totals)
{
	struct code_row_key key = ((const struct code_row *)table__at(rows, id))->key;

	key.stack = stack;
	return event__add_code(event, &key, totals);
}

/* The samples of each code row take turns at the stacks. */
static inline void deal_stacks(struct event *event, const u32 *stacks, u32 count)
{
	CLEANUP(table__free) struct table code = event->code_rows, data = event->data_rows;
	AUTO_FREE u32 *turns = alloc__zeroed(code.len, sizeof(u32));

	event->code_rows = TABLE_OF(struct code_row);
	event->data_rows = TABLE_OF(struct data_row);
	event->data_row_limit = UINT32_MAX;
	table_for_each(struct data_row, row, &data) {
		for (struct totals left = row->totals; left.samples;) {
			struct totals one = { 1, left.period / left.samples,
					      left.weight / left.samples, left.weighed != 0 };
			struct data_row_key key = row->key;

			key.code_row = row_with_stack(event, &code, key.code_row,
						      stacks[turns[key.code_row]++ % count], &one);
			event__add_data(event, key, &one);
			totals__subtract(&left, &one);
		}
	}
	memset(turns, 0, code.len * sizeof(u32));
	vec_for_each(access, &event->reservoir.accesses)
		access->code_row = row_with_stack(event, &code, access->code_row,
						  stacks[turns[access->code_row]++ % count],
						  &(struct totals){});
}

#define give_stacks(profile, ...)                                           \
	do {                                                                \
		const char *const names_[] = { __VA_ARGS__ };               \
		u32 stacks_[ARRAY_SIZE(names_)];                            \
		for (size_t i_ = 0; i_ < ARRAY_SIZE(names_); i_++)          \
			stacks_[i_] = stack_named(profile, names_[i_]);     \
		vec_for_each(event_, &(profile)->events)                    \
			deal_stacks(*event_, stacks_, ARRAY_SIZE(stacks_)); \
	} while (0)
