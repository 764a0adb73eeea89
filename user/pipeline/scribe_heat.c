#include "pipeline/scribe_heat.h"

#include "profile/event.h"

#define HOT_SHARE 0.005
#define HOT_SAMPLES 3

static void add_calls(const struct profile *profile, struct heat *heats)
{
	AUTO_FREE u64 *samples = alloc__zeroed(profile->frames.len + 1, sizeof(*samples));

	vec_for_each(event, &profile->events) {
		table_for_each(struct code_row, row, &(*event)->code_rows)
			samples[row->key.stack] += row->totals.samples;
		table_for_each(struct other_row, row, &(*event)->other_rows)
			samples[row->key.stack] += row->totals.samples;
	}
	for (u32 stack = profile->frames.len; stack; stack--) {
		const struct frame_key *frame = profile__frame(profile, stack);

		heats[frame->location].calls += samples[stack];
		samples[frame->callers] += samples[stack];
	}
}

struct heat *heats__of(const struct profile *profile)
{
	struct heat *heats = alloc__zeroed(profile->locations.len, sizeof(*heats));

	vec_for_each(event, &profile->events) {
		double all = (double)MAX(event__row_totals(*event).samples, 1);

		table_for_each(struct code_row, row, &(*event)->code_rows) {
			struct heat *heat = &heats[row->key.location];

			heat->samples += row->totals.samples;
			heat->share += (double)row->totals.samples / all;
			heat->is_exact |= code_row__is_exact(*event, row);
		}
	}
	add_calls(profile, heats);
	return heats;
}

bool heat__is_hot(const struct heat *heat)
{
	return heat->samples >= HOT_SAMPLES && heat->share >= HOT_SHARE;
}
