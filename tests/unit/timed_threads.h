/* Made-up timer samples of threads that follow a script. */
#pragma once

#include "made_up.h"

#include "analysis/sharing/sharing.h"
#include "base/units.h"

#define LINE_ADDRESS 0x7f0000004000ULL
#define STEPS_PER_PERIOD 8
#define MAX_THREADS 64
/* A little past location 0, in its function. */
#define LATER_LOCATION 6

enum {
	HEAP = 1,
	SHARED_FILE,
	OTHER_SHARED_FILE,
	ALLOCATED
};

/* What a thread is doing. It comes filled in for false sharing: each writes its own word. */
struct doing {
	u64 offset; /* from LINE_ADDRESS, and in a shared file */
	u64 bias;   /* of the address alone */
	u64 data_src;
	u32 flags;
	u32 location;
	u32 image;
	u32 place;
	u16 cpu;
	u16 size;
	u32 per_mille; /* of its samples that are at that access */
	bool sleeps;
	bool inferred;
};

struct run {
	/* Optional. `turn` counts the turns so far. */
	void (*script)(struct doing *doing, u32 thread, u64 turn, u64 *seed);
	u64 seed;
	u32 threads;	  /* 0 for 2 */
	u32 periods;	  /* how long it runs; 0 for 1,000 */
	u64 period;	  /* 0 for 1 ms */
	u32 turn_periods; /* 0 for 1 */
	u32 kept;	  /* the reservoir's capacity; 0 for the usual */
	u32 per_mille;	  /* 0 for 1,000 */
	u32 first_pid;
	const char *boot_id;
};

static inline struct profile *profile_of_two_processes(u32 first_pid)
{
	const struct place_key places[] = {
		{ .object = NO_ID, .kind = PLACE_HEAP },
		{ .device = 1, .inode = 0, .object = NO_ID, .kind = PLACE_ANONYMOUS },
		{ .device = 1, .inode = 7, .object = NO_ID, .kind = PLACE_ANONYMOUS },
		{ .object = NO_ID, .kind = PLACE_HEAP, .allocation = ALLOCATION_UNTRACKED },
	};
	struct profile *profile = profile__new();
	struct location *later;

	add_code_tables(profile);
	later = profile__location(profile, add_location(profile, 0, 0x1140, 0, "chase"));
	later->address += 0x400000;
	later->function += 0x400000;
	array_for_each(place, places)
		profile__add_place(profile, place);
	for (u32 i = 0; i < 2; i++)
		vec_push(&profile->images,
			 (struct image){ first_pid + i, 1, profile__string(profile, "prog") });
	profile->info.has_tid = true;
	return profile;
}

/* Adds it to the rows and to the reservoir. */
static inline void add_doing(struct profile *profile, struct event *event, u32 tid,
			     const struct doing *doing, u64 time, u64 *seed)
{
	struct context_key context = { .image = doing->image, .tid = tid, .cpu = NO_ID };
	struct code_row_key code = { doing->data_src, doing->location,
				     profile__add_context(profile, &context), 0, doing->flags };
	struct totals totals = { .samples = 1, .period = event->period };
	struct access access = { .time = time,
				 .address = LINE_ADDRESS + doing->offset + doing->bias,
				 .offset = doing->offset,
				 .code_row = event__add_code(event, &code, &totals),
				 .place = doing->place,
				 .tid = tid,
				 .priority = random_below(seed, UINT32_MAX),
				 .cpu = doing->cpu,
				 .size = doing->size,
				 .inferred = doing->inferred };

	event__add_data(event,
			(struct data_row_key){ .address = access.address,
					       .offset = access.offset,
					       .code_row = access.code_row,
					       .place = access.place },
			&totals);
	reservoir__offer(&event->reservoir, &access);
}

static inline struct doing doing_of(struct run *run, u32 thread, u64 step)
{
	struct doing doing = { .offset = 8ULL * thread,
			       .data_src = DATA_SRC_STORE,
			       .place = HEAP,
			       .cpu = thread,
			       .size = 8,
			       .per_mille = run->per_mille ?: 1000 };

	if (run->script)
		run->script(&doing, thread, step / STEPS_PER_PERIOD / (run->turn_periods ?: 1),
			    &run->seed);
	return doing;
}

/* Each thread's timer runs only while the thread does, and now and then it loses a step. */
static inline struct profile *profile_of_run(struct run run)
{
	struct profile *profile = profile_of_two_processes(run.first_pid);
	struct event *event = event__new(profile, "stall", EVENT_STALL);
	u64 steps = (u64)(run.periods ?: 1000) * STEPS_PER_PERIOD, timers[MAX_THREADS];

	profile->info.boot_id = profile__string(profile, run.boot_id ?: "b007");
	event->period = run.period ?: NS_PER_MS;
	event->reservoir.capacity = run.kept ?: event->reservoir.capacity;
	array_for_each(timer, timers)
		*timer = random_below(&run.seed, STEPS_PER_PERIOD);
	for (u64 step = 0, length = event->period / STEPS_PER_PERIOD; step < steps; step++) {
		for (u32 thread = 0; thread < (run.threads ?: 2); thread++) {
			struct doing doing = doing_of(&run, thread, step);

			if (doing.sleeps || !random_below(&run.seed, 200) ||
			    ++timers[thread] % STEPS_PER_PERIOD)
				continue;
			if (random_below(&run.seed, 1000) < doing.per_mille)
				add_doing(profile, event, run.first_pid + 100 + thread, &doing,
					  step * length + random_below(&run.seed, length),
					  &run.seed);
			else
				event__add_other(event, (struct other_row_key){ .context = 0 },
						 &(struct totals){ 1, event->period, 0, 0 });
		}
	}
	return profile;
}
