#include "profile/thin.h"

#include "profile/event.h"
#include "profile/sums.h"

struct tally {
	u64 before, kept;
};

/* The samples of one instruction in one place. */
struct group {
	struct group_key {
		u32 code_row, place;
	} key;
	struct tally samples;
};

struct survivor {
	u32 number;	/* + 1; 0 if the code row has gone */
	u64 unbucketed; /* kept weights of which only the code row knows the buckets */
};

struct thinning {
	struct event *event;
	struct event old; /* it owns the rows as they were */
	double share;
	u64 *seed;
	struct survivor *code; /* by old number */
	struct table groups;
	struct tally user, unplaced, other, rows;
};

static u64 draw(u64 *seed)
{
	return hash__mix(hash__mix(0, ++*seed), 0);
}

u64 thin__count(u64 count, double share, u64 *seed)
{
	u64 kept = (u64)((double)count * share + (double)(draw(seed) >> 32) * 0x1p-32);

	return MIN(kept, count);
}

/* What falls to the kept ones of a sum over all. `dither` is below `tally.before`. */
static u64 part_of(u64 sum, struct tally tally, u64 dither)
{
	return tally.before ? ((unsigned __int128)sum * tally.kept + dither) / tally.before : 0;
}

static u64 random_part_of(const struct thinning *thinning, u64 sum, struct tally tally)
{
	return part_of(sum, tally, draw(thinning->seed) % MAX(tally.before, 1));
}

/* Thins counts together, so that their sum shrinks exactly as the tally did. */
static void thin_counts(const struct thinning *thinning, u64 *counts, size_t len,
			struct tally tally)
{
	u64 dither = draw(thinning->seed) % MAX(tally.before, 1), sum = 0, given = 0;

	for (size_t i = 0; i < len; i++) {
		sum += counts[i];
		counts[i] = part_of(sum, tally, dither) - given;
		given += counts[i];
	}
}

static struct totals thin_totals(const struct thinning *thinning, const struct totals *totals)
{
	struct tally samples = { totals->samples,
				 thin__count(totals->samples, thinning->share, thinning->seed) };
	struct tally weighed = { totals->weighed,
				 random_part_of(thinning, totals->weighed, samples) };

	return (struct totals){ samples.kept, random_part_of(thinning, totals->period, samples),
				random_part_of(thinning, totals->weight, weighed), weighed.kept };
}

static void count(struct tally *tally, const struct totals *before, const struct totals *kept)
{
	tally->before += before->samples;
	tally->kept += kept->samples;
}

static u64 *old_buckets(const struct thinning *thinning, const struct code_row *code)
{
	return thinning->old.latencies.items[code->latency - 1].buckets;
}

static void thin_data_row(struct thinning *thinning, const struct data_row *row)
{
	const struct code_row *code = event__code_row(&thinning->old, row->key.code_row);
	struct survivor *survivor = &thinning->code[row->key.code_row];
	struct data_row kept = { row->key, thin_totals(thinning, &row->totals) };
	struct group *group = table__intern(
		&thinning->groups, &(struct group_key){ row->key.code_row, row->key.place });
	u32 bucket = code->latency ? row->key.latency : 0;

	count(&group->samples, &row->totals, &kept.totals);
	count(&thinning->rows, &row->totals, &kept.totals);
	if (!(code->key.flags & CODE_KERNEL))
		count(&thinning->user, &row->totals, &kept.totals);
	if (row->key.place == UNKNOWN_PLACE)
		count(&thinning->unplaced, &row->totals, &kept.totals);
	if (bucket)
		old_buckets(thinning, code)[bucket] -= row->totals.weighed;
	if (!kept.totals.samples)
		return;
	kept.key.code_row = event__merge_code(
		thinning->event, &(struct code_row){ code->key, kept.totals, 0, code->grain });
	survivor->number = kept.key.code_row + 1;
	event__merge_data(thinning->event, &kept);
	if (bucket)
		event__latency(thinning->event, kept.key.code_row)->buckets[bucket] +=
			kept.totals.weighed;
	else
		survivor->unbucketed += kept.totals.weighed;
}

/* By now, an old histogram holds only the samples whose data rows have no bucket. */
static void thin_histogram(const struct thinning *thinning, const struct code_row *code,
			   const struct survivor *survivor)
{
	struct latency *latency = event__latency(thinning->event, survivor->number - 1);
	struct tally tally = { .kept = survivor->unbucketed };
	u64 *buckets = old_buckets(thinning, code);

	for (int bucket = 0; bucket < LATENCY_BUCKETS; bucket++)
		tally.before += buckets[bucket];
	thin_counts(thinning, buckets, LATENCY_BUCKETS, tally);
	for (int bucket = 0; bucket < LATENCY_BUCKETS; bucket++)
		latency->buckets[bucket] += buckets[bucket];
}

static struct tally *samples_left(const struct thinning *thinning, u32 code_row, u32 place)
{
	struct group *group =
		table__find(&thinning->groups, &(struct group_key){ code_row, place });

	return group && group->samples.before ? &group->samples : NULL;
}

/* Draws without replacement, so that a group never has more accesses than samples. */
static void thin_access(const struct thinning *thinning, struct access access)
{
	/* A data entry that spanned two names has neither, but its accesses have theirs. */
	struct tally *left = samples_left(thinning, access.code_row, access.place)
				     ?: samples_left(thinning, access.code_row, UNKNOWN_PLACE);

	if (!left || draw(thinning->seed) % left->before-- >= left->kept)
		return;
	left->kept--;
	access.code_row = thinning->code[access.code_row].number - 1;
	reservoir__offer(&thinning->event->reservoir, &access);
}

static void thin_rows(struct thinning *thinning)
{
	const struct event *old = &thinning->old;

	table_for_each(struct data_row, row, &old->data_rows)
		thin_data_row(thinning, row);
	for (u32 id = 0; id < old->code_rows.len; id++) {
		if (event__code_row(old, id)->latency && thinning->code[id].unbucketed)
			thin_histogram(thinning, event__code_row(old, id), &thinning->code[id]);
	}
	vec_for_each(access, &old->reservoir.accesses)
		thin_access(thinning, *access);
	table_for_each(struct other_row, row, &old->other_rows) {
		struct totals kept = thin_totals(thinning, &row->totals);

		count(&thinning->other, &row->totals, &kept);
		if (kept.samples)
			event__add_other(thinning->event, row->key, &kept);
	}
	table_for_each(struct block_row, row, &old->block_rows) {
		struct tally records = { row->records, thin__count(row->records, thinning->share,
								   thinning->seed) };
		struct block_row kept = { row->key, records.kept,
					  random_part_of(thinning, row->cycles, records) };

		if (kept.records)
			event__add_block(thinning->event, &kept);
	}
}

static void thin_ledger(const struct thinning *thinning)
{
	struct event *event = thinning->event;
	struct tally all = { thinning->rows.before + thinning->other.before,
			     thinning->rows.kept + thinning->other.kept };

	thin_counts(thinning, event->verdicts, VERDICT_NO_ACCESS, thinning->user);
	thin_counts(thinning, event->verdicts + VERDICT_NO_ACCESS,
		    VERDICT_COUNT - VERDICT_NO_ACCESS, thinning->other);
	event->lost_addresses = random_part_of(thinning, event->lost_addresses, thinning->unplaced);
	event->hardware.throttles =
		thin__count(event->hardware.throttles, thinning->share, thinning->seed);
	array_for_each(lost, event->lost) {
		all.before += *lost;
		*lost = thin__count(*lost, thinning->share, thinning->seed);
		all.kept += *lost;
	}
	event->expected = random_part_of(thinning, event->expected, all);
	event->duration = (u64)((double)event->duration * thinning->share);
}

/* They are not freed: a copy of the event has them. */
static void forget_rows(struct event *event)
{
	event->code_rows = TABLE_OF(struct code_row);
	event->data_rows = TABLE_OF(struct data_row);
	event->other_rows = TABLE_OF(struct other_row);
	event->block_rows = TABLE_OF(struct block_row);
	event->latencies = (typeof(event->latencies)){};
	event->reservoir.accesses = (typeof(event->reservoir.accesses)){};
}

void thin__event(struct event *event, double share, u64 *seed)
{
	AUTO_FREE struct survivor *code = alloc__zeroed(event->code_rows.len, sizeof(*code));
	struct thinning thinning = { .event = event,
				     .old = *event,
				     .share = share,
				     .seed = seed,
				     .code = code,
				     .groups = TABLE_OF(struct group) };

	forget_rows(event);
	thin_rows(&thinning);
	thin_ledger(&thinning);
	table__free(&thinning.groups);
	event__free_rows(&thinning.old);
}
