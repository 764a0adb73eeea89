/* On random profiles: merging is associative, and a store gives back what it got. */
#include "random_profile.h"
#include "scratch_archive.h"

#include "hist/hist.h"
#include "profile/merge.h"

#define PARTS 3

static u64 hash_of_cell(const struct column *column, const struct entry *entry)
{
	struct cell cell;

	column__format(column, entry, &cell);
	return hash__mix(hash__bytes(cell.text, strlen(cell.text)), cell.kind);
}

/* A number that depends on what every key says of a row, and on no numbering. */
static u64 meaning_of_row(const struct row *row)
{
	struct entry entry = { *row, .inferred = row->data->key.inferred };
	const struct column *column;
	u64 hash = hash__mix(row->code->key.data_src, row->code->key.flags);

	for (size_t i = 0; (column = columns__at(i)); i++)
		hash = column->identify ? hash__mix(hash, hash_of_cell(column, &entry)) : hash;
	for (const struct frame_key *frame = profile__frame(row->profile, row->code->key.stack);
	     frame; frame = profile__frame(row->profile, frame->callers))
		hash = hash__mix(hash, profile__location(row->profile, frame->location)->address);
	return hash;
}

/* The totals, each weighted by its row's meaning, so splitting a row changes nothing. */
static struct totals weighted_totals(const struct profile *profile, const struct event *event)
{
	struct hist hist = { .profile = profile, .event = event };
	struct totals sum = event__other_totals(event);

	for (u32 id = 0; id < event->data_rows.len; id++) {
		struct row row = hist__row(&hist, id, true);
		const struct totals *own = &row.data->totals;
		u64 factor = meaning_of_row(&row) | 1;

		totals__add(&sum, &(struct totals){ own->samples * factor, own->period * factor,
						    own->weight * factor, own->weighed * factor });
	}
	return sum;
}

static u64 meaning_of_accesses(const struct profile *profile, const struct event *event, u32 limit)
{
	u64 sum = 0;

	vec_for_each(access, &event->reservoir.accesses) {
		struct data_row data = { .key = { access->address, access->offset, 0, access->place,
						  GRAIN_BYTE, access->inferred, 0 } };
		struct row row = { profile, event, event__code_row(event, access->code_row),
				   &data };
		u64 rest[] = { access->time,	 access->tid, access->weight,
			       access->priority, access->cpu, access->size };

		if (access->priority < limit)
			sum += hash__mix(meaning_of_row(&row), hash__bytes(rest, sizeof(rest)));
	}
	return sum;
}

static void assert_same_meaning(const struct profile *a, const struct profile *b)
{
	assert_same(a, b, events.len);
	for (size_t i = 0; i < a->events.len; i++) {
		const struct event *x = a->events.items[i], *y = b->events.items[i];
		struct totals left = weighted_totals(a, x), right = weighted_totals(b, y);

		assert_same_text(x, y, name);
		assert_memory_equal(&left, &right, sizeof(left));
		assert_same(x, y, reservoir.limit);
		assert_int_equal(meaning_of_accesses(a, x, UINT32_MAX),
				 meaning_of_accesses(b, y, UINT32_MAX));
		assert_same(x, y, period);
		assert_same(x, y, lost);
		assert_same(x, y, verdicts);
		assert_same(x, y, expected);
	}
	assert_same_text(a, b, info.target);
	assert_same_text(a, b, info.host);
	assert_same_text(a, b, info.boot_id);
	assert_same(a, b, info.start_time);
	assert_same(a, b, info.clock_start);
	assert_same(a, b, info.duration);
}

static int compare_priorities(const void *a, const void *b)
{
	return COMPARE(((const struct access *)a)->priority, ((const struct access *)b)->priority);
}

static int compare_notes(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/*
 * The order of accesses and notes tells nothing. The note on builds is for one that the sum so far
 * lacks, so it depends on the order where a recording has two.
 */
static void tidy(struct profile *profile)
{
	for (size_t i = profile->info.notes.len; i--;) {
		if (strstr(profile->info.notes.items[i], "different builds"))
			vec_remove(&profile->info.notes, i, 1);
	}
	vec_for_each(event, &profile->events)
		vec_sort(&(*event)->reservoir.accesses, compare_priorities);
	vec_sort(&profile->info.notes, compare_notes);
}

static void assert_associates(const struct blueprint plans[PARTS],
			      void (*assert_alike)(const struct profile *, const struct profile *))
{
	AUTO_PROFILE *left = random_profile(plans[0]), *right = random_profile(plans[0]);
	AUTO_PROFILE *second = random_profile(plans[1]), *third = random_profile(plans[2]);
	u64 samples = profile__samples(left) + profile__samples(second) + profile__samples(third);

	profile__merge(left, second);
	profile__merge(left, third);
	profile__merge(second, third);
	profile__merge(right, second);
	assert_int_equal(profile__samples(left), samples);
	tidy(left);
	tidy(right);
	assert_alike(left, right);
}

static struct blueprint plan_of_part(u64 world, u64 part)
{
	u64 seed = hash__mix(world, part);
	struct blueprint plan = { .world = world, .seed = part, .parts = PARTS };

	plan.rows = random_below(&seed, 4) * 15;
	plan.lacks_stacks = !random_below(&seed, 3);
	return plan;
}

static void subtract_part(const struct profile *part, const struct event *joint,
			  struct totals *rows, u64 *accesses)
{
	vec_for_each(event, &part->events) {
		struct totals own;

		if ((*event)->kind != joint->kind)
			continue;
		own = weighted_totals(part, *event);
		totals__subtract(rows, &own);
		*accesses -= meaning_of_accesses(part, *event, joint->reservoir.limit);
	}
}

TEST(merging_is_associative_in_every_member)
{
	for_each_seed(seed, 150) {
		struct blueprint plans[PARTS];

		for (u64 part = 0; part < PARTS; part++)
			plans[part] = plan_of_part(seed, part);
		assert_associates(plans, assert_same_profile);
	}
}

TEST(a_merge_says_of_each_row_what_its_part_did)
{
	for_each_seed(seed, 40) {
		AUTO_PROFILE *first = random_profile(plan_of_part(seed, 0));
		AUTO_PROFILE *second = random_profile(plan_of_part(seed, 1)), *sum = profile__new();
		const struct profile *parts[] = { first, second };

		array_for_each(part, parts)
			profile__merge(sum, *part);
		vec_for_each(joint, &sum->events) {
			struct totals rows = weighted_totals(sum, *joint);
			u64 accesses = meaning_of_accesses(sum, *joint, UINT32_MAX);

			array_for_each(part, parts)
				subtract_part(*part, *joint, &rows, &accesses);
			assert_memory_equal(&rows, &(struct totals){}, sizeof(rows));
			assert_int_equal(accesses, 0);
		}
	}
}

/* Which of their objects and processes stay apart can then differ, but not what a row says. */
TEST(merging_is_associative_across_hosts_boots_and_stripped_copies)
{
	for_each_seed(seed, 60) {
		struct blueprint plans[PARTS];
		u64 chooser = hash__mix(seed, PARTS);

		for (u64 part = 0; part < PARTS; part++) {
			plans[part] = plan_of_part(seed, part);
			plans[part].host = random_below(&chooser, 3);
			plans[part].boot = random_below(&chooser, 3);
			plans[part].is_stripped = random_below(&chooser, 2);
		}
		assert_associates(plans, assert_same_meaning);
	}
}

/* With stacks, the tables of the larger ones are packed. */
TEST(a_recording_gives_back_every_member)
{
	IN_NEW_DIRECTORY;

	for_each_seed(seed, 16) {
		AUTO_PROFILE *written =
			random_profile((struct blueprint){ .world = seed,
							   .rows = seed % 4 ? 20 : 600,
							   .parts = 1,
							   .lacks_stacks = seed % 3 == 0 });
		AUTO_PROFILE *read = NULL;

		assert_done(save("a", written, &error));
		read = must_read("a");
		assert_same_profile(written, read);
	}
}

/* It numbers its side rows anew, and keeps only those that a row needs. */
TEST(a_daemons_store_gives_back_what_each_row_says)
{
	for_each_seed(seed, 10) {
		IN_NEW_DIRECTORY;
		AUTO_PROFILE *written = random_profile((struct blueprint){
			.world = seed, .rows = 30, .parts = 1, .lacks_stacks = seed % 3 == 0 });
		AUTO_ARCHIVE *archive = must_open();
		AUTO_PROFILE *read = NULL;

		written->info.start_time = 1700000000 * NS_PER_SECOND;
		written->info.duration = NS_PER_SECOND;
		append(archive, written);
		read = must_read("a");
		assert_same_meaning(written, read);
	}
}
