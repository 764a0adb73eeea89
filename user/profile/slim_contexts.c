/* Decides who keeps a pid and a comm in a slimmed profile. */
#include "base/units.h"
#include "profile/event.h"
#include "profile/podium.h"
#include "profile/slim_steps.h"

/* A process is long-lived if it is older than the window, or was seen at this age. */
#define LONG_LIFE (120 * NS_PER_SECOND)
/* Any other keeps its pid if it has one sample in so many. */
#define NOTABLE_PART 8
/* Or, in a fresh window, if there are no more processes than this, or all have room. */
#define FRESH_PROCESSES 8
/* Each one that keeps its pid splits the rows of its functions. */
#define ROWS_FOR_A_PROCESS 30
#define ROWS_FOR_A_CONTEXT 4

u32 slim__pidless_image(struct profile *profile, struct table *known, const char *comm)
{
	struct pidless {
		const char *key;
		size_t number; /* + 1 */
	} *entry = table__intern(known, &comm);

	if (!entry->number) {
		vec_push(&profile->images, (struct image){ NO_ID, 0, comm ?: "" });
		entry->number = profile->images.len;
	}
	return entry->number - 1;
}

u64 slim__rows_by_process(const struct profile *profile)
{
	CLEANUP(table__free) struct table contexts = SET_OF(struct context_key);
	u64 count = 0;

	vec_for_each(event, &profile->events) {
		CLEANUP(table__free) struct table rows = SET_OF(struct code_row_key);

		table_for_each(struct code_row, row, &(*event)->code_rows) {
			struct context_key context =
				profile__context(profile, row->key.context)->key;
			struct code_row_key key = row->key;

			context.tid = context.cpu = NO_ID;
			key.stack = 0;
			key.context = table__intern_id(&contexts, &context);
			table__intern(&rows, &key);
		}
		count += rows.len;
	}
	return count;
}

/* By image. */
static bool *find_long_lived(const struct profile *profile)
{
	bool *found = alloc__zeroed(profile->images.len, sizeof(*found));

	for (u32 id = 0; id < profile->images.len; id++)
		found[id] = profile->images.items[id].start_time <= profile->info.clock_start;
	vec_for_each(event, &profile->events) {
		vec_for_each(access, &(*event)->reservoir.accesses) {
			u32 context = event__code_row(*event, access->code_row)->key.context;
			u32 id = profile__context(profile, context)->key.image;

			found[id] |=
				access->time >= profile->images.items[id].start_time + LONG_LIFE;
		}
	}
	return found;
}

/* By image. */
static bool *choose_processes(const struct profile *profile, const struct quota *quota,
			      const u64 *samples)
{
	bool has_room = !quota->lasting &&
			profile->images.len <= quota->code_rows / ROWS_FOR_A_CONTEXT &&
			slim__rows_by_process(profile) <= quota->code_rows;
	CLEANUP(podium__free) struct podium old = podium__new(sizeof(u32));
	AUTO_FREE u64 *sums = alloc__zeroed(profile->images.len, sizeof(*sums));
	bool *keeps = alloc__zeroed(profile->images.len, sizeof(*keeps));
	AUTO_FREE bool *long_lived = find_long_lived(profile);
	u64 all = 0, processes = 0;

	for (u32 id = 0; id < profile->contexts.len; id++) {
		sums[profile__context(profile, id)->key.image] += samples[id];
		all += samples[id];
	}
	for (u32 id = 0; id < profile->images.len; id++) {
		bool counts = sums[id] && profile->images.items[id].pid != NO_ID;

		podium__add(&old, &id, sums[id], counts && long_lived[id]);
		processes += counts;
		keeps[id] = counts && sums[id] > all / NOTABLE_PART;
	}
	podium__pick(&old, quota->code_rows / ROWS_FOR_A_PROCESS);
	for (u32 id = 0; id < profile->images.len; id++)
		keeps[id] |= podium__has(&old, &id) || has_room ||
			     (!quota->lasting && processes <= FRESH_PROCESSES);
	return keeps;
}

static u32 add_context(struct profile *profile, const struct context_key *key, u32 old)
{
	struct container names = profile__context(profile, old)->container;
	u32 id = profile__add_context(profile, key);

	profile__set_container(profile, id, &names);
	return id;
}

/* By context: the one that takes its samples. */
static u32 *choose_contexts(struct profile *profile, const struct quota *quota,
			    struct table *pidless)
{
	CLEANUP(podium__free) struct podium podium = podium__new(sizeof(struct context_key));
	u32 count = profile->contexts.len, *heirs = alloc__zeroed(count, sizeof(*heirs));
	AUTO_FREE struct context_key *keys = alloc__zeroed(count, sizeof(*keys));
	/* Events of all kinds have samples, though not the same measure. */
	AUTO_FREE u64 *samples = profile__samples_by_context(profile);
	AUTO_FREE bool *keeps_pid = choose_processes(profile, quota, samples);
	bool lost_pids = false, lost_comms = false;

	for (u32 id = 0; id < count; id++) {
		keys[id] = profile__context(profile, id)->key;
		keys[id].tid = keys[id].cpu = NO_ID;
		if (!keeps_pid[keys[id].image]) {
			lost_pids |=
				samples[id] && profile->images.items[keys[id].image].pid != NO_ID;
			keys[id].image = slim__pidless_image(profile, pidless, keys[id].comm);
		}
		podium__add(&podium, &keys[id], samples[id], true);
	}
	podium__pick(&podium, quota->code_rows / ROWS_FOR_A_CONTEXT);
	for (u32 id = 0; id < count; id++) {
		if (!podium__has(&podium, &keys[id])) {
			lost_comms |= samples[id] && keys[id].comm;
			keys[id].comm = NULL;
			if (profile->images.items[keys[id].image].pid == NO_ID)
				keys[id].image = slim__pidless_image(profile, pidless, NULL);
		}
		heirs[id] = add_context(profile, &keys[id], id);
	}
	if (lost_pids)
		profile__note(profile,
			      "To bound the store, short-lived and rarely sampled processes "
			      "lost their pids and data addresses.");
	if (lost_comms)
		profile__note(profile, "To bound the store, the rarest threads lost their names.");
	return heirs;
}

static void move_rows(struct event *event, const u32 *heirs)
{
	AUTO_FREE struct code_row_key *keys = alloc__zeroed(event->code_rows.len, sizeof(*keys));
	CLEANUP(table__free) struct table others = event->other_rows;
	CLEANUP(table__free) struct table blocks = event->block_rows;

	for (u32 id = 0; id < event->code_rows.len; id++) {
		keys[id] = event__code_row(event, id)->key;
		keys[id].context = heirs[keys[id].context];
	}
	event__rekey(event, keys);
	event->other_rows = TABLE_OF(struct other_row);
	table_for_each(struct other_row, row, &others) {
		row->key.context = heirs[row->key.context];
		event__add_other(event, row->key, &row->totals);
	}
	event->block_rows = TABLE_OF(struct block_row);
	table_for_each(struct block_row, row, &blocks) {
		row->key.context = heirs[row->key.context];
		event__add_block(event, row);
	}
}

void slim__contexts(struct profile *profile, const struct quota *quota, struct table *pidless)
{
	AUTO_FREE u32 *heirs = choose_contexts(profile, quota, pidless);

	vec_for_each(event, &profile->events)
		move_rows(*event, heirs);
	profile->info.has_tid = false;
}
