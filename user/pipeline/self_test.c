#include "pipeline/self_test.h"

#include "base/text.h"
#include "base/units.h"
#include "pipeline/capture.h"
#include "profile/data_src.h"
#include "profile/event.h"

#define CPU_TIME NS_PER_SECOND
#define ENOUGH_SAMPLES 1000
#define MIN_SAMPLES 30
/* The rest of the time goes to memtrace's own work. */
#define MIN_RIGHT_PERCENT 80
#define MIN_MISS_PERCENT 50
/* A miss of L2 takes longer than this on every CPU, and not as long as that. */
#define MIN_LATENCY 20
#define MAX_LATENCY 100000

/* Counts of user-mode samples. */
struct tally {
	u64 all;
	u64 right_instruction; /* with its op */
	u64 right_address;     /* of those: the member that it uses, in some node */
	u64 beyond_l2;	       /* of those too */
	u64 with_latency;
	u64 latency;
	const struct code_row *commonest;
};

/* The access that a row claims to be, if the chase has it. Faults know no op. */
static const struct chase_access *access_of(const struct profile *profile, enum source_id source,
					    const struct code_row *row)
{
	const struct chase_access *access =
		chase__access(profile__location(profile, row->key.location)->instruction);
	u64 op = access && access->is_store ? DATA_SRC_STORE : DATA_SRC_LOAD;

	if (!access || (row->key.flags & CODE_KERNEL))
		return NULL;
	return source == SOURCE_FAULTS || (row->key.data_src & op) ? access : NULL;
}

static bool is_beyond_l2(u64 data_src)
{
	static const char *const nearer[] = { NOT_AVAILABLE, "L1", "LFB", "L2 hit" };
	char level[DATA_SRC_TEXT_SIZE];

	data_src__level(data_src, level, sizeof(level));
	array_for_each(name, nearer) {
		if (text__starts_with(level, *name))
			return false;
	}
	return true;
}

static struct tally take_tally(const struct profile *profile, enum source_id source,
			       const struct chain *chain)
{
	const struct event *event = profile->events.items[0];
	struct tally tally = { .all = source == SOURCE_STALL ? event__other_totals(event).samples
							     : 0 };

	table_for_each(struct code_row, row, &event->code_rows) {
		tally.all += row->key.flags & CODE_KERNEL ? 0 : row->totals.samples;
		if (!access_of(profile, source, row))
			continue;
		tally.right_instruction += row->totals.samples;
		tally.beyond_l2 += is_beyond_l2(row->key.data_src) ? row->totals.samples : 0;
		tally.with_latency += row->totals.weighed;
		tally.latency += row->totals.weight;
		if (!tally.commonest || row->totals.samples > tally.commonest->totals.samples)
			tally.commonest = row;
	}
	table_for_each(struct data_row, row, &event->data_rows) {
		const struct chase_access *access =
			access_of(profile, source, event__code_row(event, row->key.code_row));
		u64 offset = row->key.address - (u64)chain->nodes;

		if (access && offset < chain->bytes && offset % CHASE_NODE_BYTES == access->offset)
			tally.right_address += row->totals.samples;
	}
	return tally;
}

static u64 percent(u64 part, u64 whole)
{
	return 100 * part / MAX(whole, 1);
}

static u64 mean_latency(const struct tally *tally)
{
	return tally->latency / MAX(tally->with_latency, 1);
}

/* NULL if nothing is. Only loads are sure to have a level and a latency. */
static const char *what_is_wrong(const struct tally *tally, enum source_id source)
{
	if (tally->all < MIN_SAMPLES)
		return "too few samples";
	if (percent(tally->right_instruction, tally->all) < MIN_RIGHT_PERCENT)
		return "wrong instructions";
	if (percent(tally->right_address, tally->all) < MIN_RIGHT_PERCENT)
		return "wrong addresses";
	if (source != SOURCE_LOADS)
		return NULL;
	if (percent(tally->beyond_l2, tally->all) < MIN_MISS_PERCENT)
		return "wrong cache level";
	if (percent(tally->with_latency, tally->all) < MIN_MISS_PERCENT ||
	    mean_latency(tally) < MIN_LATENCY || mean_latency(tally) > MAX_LATENCY)
		return "wrong latency";
	return NULL;
}

static void describe(const struct tally *tally, const struct event *event, struct writer *out)
{
	char level[DATA_SRC_TEXT_SIZE];

	writer__add(out,
		    "%" PRIu64 " samples, %" PRIu64 " lost; instruction %" PRIu64
		    "%% right, address %" PRIu64 "%%",
		    tally->all, event__lost(event), percent(tally->right_instruction, tally->all),
		    percent(tally->right_address, tally->all));
	if (event->kind != EVENT_MEMORY || !tally->commonest)
		return;
	data_src__level(tally->commonest->key.data_src, level, sizeof(level));
	writer__add(out, "; %s", level);
	if (tally->with_latency)
		writer__add(out, ", %" PRIu64 " cycles", mean_latency(tally));
}

bool self_test__run(enum source_id source, const struct chain *chain,
		    struct self_test_result *result)
{
	struct trial trial = { source, ENOUGH_SAMPLES, CPU_TIME };
	struct writer out = writer__over(result->text, sizeof(result->text));
	CLEANUP(capture__free) struct capture capture = {};
	struct collection *collection = &capture.collection;
	const struct event *event;
	struct error error;
	struct tally tally;
	const char *wrong;

	result->perf_events[0] = '\0';
	capture__init(&capture);
	if (!trial__run(&trial, chain, collection, &error)) {
		writer__add(&out, "%s", error.message);
		return false;
	}
	capture__name(&capture);
	event = collection->profile->events.items[0];
	tally = take_tally(collection->profile, source, chain);
	wrong = what_is_wrong(&tally, source);
	if (wrong)
		writer__add(&out, "%s: ", wrong);
	describe(&tally, event, &out);
	snprintf(result->perf_events, sizeof(result->perf_events), "%s",
		 event->hardware.perf_events ?: "");
	return !wrong;
}
