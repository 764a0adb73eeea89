/* Profiles of made-up runs: a script says what each thread does at each sample. */
#pragma once

#include "made_up.h"

#include "base/units.h"

#define MIB (1ULL << 20)
#define DATA 0x7f0000000000ULL
#define CLOCK_START (1000 * NS_PER_SECOND)

/* The locations of every such profile. */
enum code {
	AT_NO_ACCESS = -2,
	ASLEEP,
	AT_LINK,    /* p = p->next */
	AT_PAYLOAD, /* sum += p->value, in that loop */
	AT_INDEX,   /* i = indexes[k] */
	AT_GATHER,  /* sum += values[i] */
	AT_NO_CODE, /* in a function whose bytes were not kept */
	IN_KERNEL,
};

struct moment {
	double part; /* of the run that has passed */
	u64 tick;
	u32 thread;
	u64 *seed;
};

struct deed {
	enum code code;
	u64 offset;   /* from DATA */
	u64 data_src; /* a load, unless given */
	u32 weight;
	u32 flags;
	u32 image;
	const char *kernel_function;
};

struct run {
	struct deed (*script)(struct moment now);
	enum event_kind kind;
	u32 ticks;   /* 2,000 unless given */
	u32 threads; /* 1 */
	u64 gap;     /* between ticks; 1 ms */
	u32 kept;    /* the reservoir's capacity */
	bool from_exec;
	u32 forks;
	u64 seed;
};

static inline void add_run_code(struct profile *profile)
{
	static const char walk[] = "\x48\x03\x47\x08\x48\x8b\x3f\x48\x85\xff\x75\xf4\xc3";
	static const char gather[] =
		"\x48\x8b\x07\x48\x03\x14\xc6\x48\x83\xc7\x08\x48\x39\xcf\x75\xf0\xc3";

	profile__add_object(profile, &(struct object){ .key = { "prog", "00", 0, OBJECT_FILE } });
	profile__add_object(profile, &(struct object){ .key = { "k", NULL, 0, OBJECT_KERNEL } });
	add_location(profile, 0, 0x1004, 0, "walk");
	add_location(profile, 0, 0x1000, 0, "walk");
	add_location(profile, 0, 0x1100, 0, "gather");
	add_location(profile, 0, 0x1103, 0, "gather");
	add_location(profile, 0, 0x1200, 0, "opaque");
	table_for_each(struct location, location, &profile->locations)
		location->bits = 64;
	profile__add_function(profile, 0, 0x1000, (const u8 *)walk, sizeof(walk) - 1);
	profile__add_function(profile, 0, 0x1100, (const u8 *)gather, sizeof(gather) - 1);
}

static inline u32 location_of_deed(struct profile *profile, const struct deed *deed)
{
	const char *name = deed->kernel_function;

	if (deed->code != IN_KERNEL)
		return deed->code;
	return add_location(profile, 1, name ? hash__bytes(name, strlen(name)) : 0, 0, name);
}

static inline void add_deed(struct profile *profile, struct deed deed, struct access access)
{
	struct event *event = profile->events.items[0];
	struct totals totals = { 1, event->period, deed.weight, deed.weight != 0 };
	u32 context = profile__add_context(
		profile, &(struct context_key){ profile->images.items->comm, NULL, deed.image,
						access.tid, NO_ID, 0 });
	struct code_row_key code = { .data_src = deed.data_src ?: DATA_SRC_LOAD,
				     .context = context,
				     .flags = deed.flags | (deed.code == IN_KERNEL) * CODE_KERNEL };

	if (deed.code == AT_NO_ACCESS)
		event__add_other(event, (struct other_row_key){ .context = context }, &totals);
	if (deed.code <= ASLEEP)
		return;
	code.location = location_of_deed(profile, &deed);
	access.code_row = event__add_code(event, &code, &totals);
	access.address = access.offset = DATA + deed.offset;
	access.weight = deed.weight;
	access.size = 8;
	access.place = profile__add_place(
		profile, &(struct place_key){ .object = NO_ID, .kind = PLACE_ANONYMOUS });
	event__add_data(event,
			(struct data_row_key){ access.address, access.offset, access.code_row,
					       access.place, .grain = GRAIN_BYTE },
			&totals);
	reservoir__offer(&event->reservoir, &access);
}

static inline struct profile *profile_of_script(struct run run)
{
	static const char *const names[] = { "stall", "faults", "loads" };
	struct profile *profile = profile__new();
	struct event *event = event__new(profile, names[run.kind], run.kind);
	const char *comm = profile__string(profile, "prog");
	u64 ticks = run.ticks ?: 2000, gap = run.gap ?: NS_PER_MS;

	profile->info = (struct capture_info){ .clock_start = CLOCK_START,
					       .duration = ticks * gap,
					       .cache_bytes = { 0, 32 << 10, MIB / 2, 8 * MIB } };
	event->period = run.kind == EVENT_STALL ? gap : 1;
	event->reservoir.capacity = run.kept ?: event->reservoir.capacity;
	for (u32 i = 0; i <= run.forks; i++)
		vec_push(&profile->images,
			 (struct image){ 100 + i, run.from_exec || i ? CLOCK_START + i : 0, comm });
	add_run_code(profile);
	for (u64 tick = 0; tick < ticks; tick++) {
		for (u32 thread = 0; thread < (run.threads ?: 1); thread++) {
			struct moment now = { (double)tick / (double)ticks, tick, thread,
					      &run.seed };
			struct access access = { .tid = 100 + thread, .cpu = thread };

			access.time = CLOCK_START + tick * gap + random_below(&run.seed, gap / 100);
			access.priority = random_below(&run.seed, UINT32_MAX);
			add_deed(profile, run.script(now), access);
		}
	}
	return profile;
}
