#include "perfdata/recording.h"

#include "perfdata/metadata.h"
#include "perfdata/warnings.h"

struct last_count {
	struct count_key {
		u64 id;
		u64 tid;
	} key;
	u64 value;
};

struct recording {
	struct catalog catalog;
	struct order order;
	struct file_header header;
	struct cursor build_ids; /* that are still to come */
	struct recorded_item item;
	struct sample_counts counts; /* of the item's sample, that are still to come */
	struct table last_counts;
	struct deferred deferred;
	bool item_waits; /* for the deferred samples that are ready */
	bool counts_by_thread;
	bool ended;
};

bool recording__has_magic(const u8 bytes[8])
{
	return file_header__has_magic(bytes);
}

static bool start(struct recording *recording, int fd, struct error *error)
{
	const struct catalog *catalog = &recording->catalog;
	const vec_u8 *build_ids = &recording->header.build_ids;

	if (!file_header__read(&recording->header, fd, &recording->order, error))
		return false;
	recording->build_ids = cursor__over(build_ids->items, build_ids->len);
	order__start(&recording->order);
	if (catalog->refusal.message[0])
		return fail(error, "%s", catalog->refusal.message);
	if (!catalog->events.len && !recording->order.input)
		return fail(error,
			    "%s ends before it names an event; see whether perf record failed",
			    catalog->name);
	return true;
}

struct recording *recording__open(int fd, const char *name, struct error *error)
{
	struct recording *recording = NEW(struct recording);

	catalog__init(&recording->catalog, name);
	order__init(&recording->order, &recording->catalog);
	recording->last_counts = TABLE_OF(struct last_count);
	if (!start(recording, fd, error))
		recording__close(&recording);
	return recording;
}

void recording__close(struct recording **recording)
{
	if (!*recording)
		return;
	order__free(&(*recording)->order);
	catalog__free(&(*recording)->catalog);
	deferred__free(&(*recording)->deferred);
	table__free(&(*recording)->last_counts);
	vec_free(&(*recording)->header.build_ids);
	free(*recording);
	*recording = NULL;
}

const struct recording_facts *recording__facts(const struct recording *recording)
{
	return &recording->catalog.facts;
}

static bool next_build_id(struct recording *recording)
{
	while (recording->build_ids.left) {
		struct cursor start = recording->build_ids;
		struct cursor entry =
			cursor__part(&recording->build_ids, record_header__read(&start).size);

		if (entry.left < RECORD_HEADER_BYTES) {
			recording->header.lacks_features = true;
			recording->build_ids.left = 0;
		} else if (record__parse_build_id(entry.at, entry.left, &recording->item.record)) {
			return true;
		}
	}
	return false;
}

/* Turns the item into a sample of the next member whose count has changed. */
static bool next_member(struct recording *recording)
{
	struct recorded_sample *sample = &recording->item.sample;
	struct count_key key = { .tid = recording->counts_by_thread ? sample->tid : 0 };
	u64 value;

	while (sample_counts__next(&recording->counts, &key.id, &value)) {
		struct last_count *last;

		sample->event = catalog__event_of(&recording->catalog, key.id);
		if (sample->event == NO_ID) {
			recording->catalog.unknown_samples++;
			continue;
		}
		last = table__intern(&recording->last_counts, &key);
		/* A count falls when a new thread has the id of an old one. */
		sample->period = value >= last->value ? value - last->value : value;
		last->value = value;
		if (sample->period)
			return true;
	}
	recording->counts.present = false;
	return false;
}

static bool must_wait(struct recording *recording)
{
	if (!deferred__is_needed(&recording->item.sample))
		return false;
	deferred__add(&recording->deferred, &recording->item);
	return true;
}

static bool make_sample(struct recording *recording, const struct ordered_record *record)
{
	struct recorded_item *item = &recording->item;
	const struct attr *attr = &recording->catalog.events.items[record->placement.event].attr;

	item->record.kind = RECORD_SAMPLE;
	item->sample.event = record->placement.event;
	if (!recorded_sample__parse(&item->sample, &recording->counts, attr, record->raw)) {
		recording->catalog.malformed_samples++;
		recording->counts.present = false;
		return false;
	}
	recording->counts_by_thread = attr->inherited;
	return !(attr->sample_type & (HAS_READ | HAS_CALLCHAIN)) ||
	       (!recording->counts.present && !must_wait(recording));
}

/* False if there is none, or it is in the backlog. */
static bool make_item(struct recording *recording, const struct ordered_record *record)
{
	struct record *sideband = &recording->item.record;

	recording->item.time = record->placement.time;
	if (record->type == TYPE_SAMPLE)
		return make_sample(recording, record);
	if (record->type == TYPE_DEFERRED_CALLCHAIN) {
		deferred__complete(&recording->deferred, record->raw);
		return false;
	}
	if (!record__parse(record->raw.bytes, record->raw.size, sideband)) {
		recording->catalog.malformed_records += sideband->malformed;
		return false;
	}
	/* A thread's samples must come while it still has its mappings. */
	if (sideband->kind == RECORD_EXEC || sideband->kind == RECORD_EXIT ||
	    sideband->kind == RECORD_THREAD_EXIT)
		deferred__release(&recording->deferred, sideband->tid);
	recording->item_waits = recording->deferred.ready.len;
	return !recording->item_waits;
}

/* What is left of the last record, or NULL. */
static const struct recorded_item *next_of_backlog(struct recording *recording)
{
	for (;;) {
		const struct recorded_item *ready = deferred__next(&recording->deferred);

		if (ready)
			return ready;
		if (recording->item_waits || next_build_id(recording)) {
			recording->item_waits = false;
			return &recording->item;
		}
		if (!recording->counts.present || !next_member(recording))
			return NULL;
		if (!must_wait(recording))
			return &recording->item;
	}
}

static const struct recorded_item *finish(struct recording *recording)
{
	if (!recording->ended) {
		recording->ended = true;
		deferred__release(&recording->deferred, NO_ID);
		metadata__finish(&recording->catalog);
		warnings__add_all(&recording->order, &recording->header, &recording->deferred);
	}
	return deferred__next(&recording->deferred);
}

const struct recorded_item *recording__next(struct recording *recording)
{
	const struct recorded_item *item;
	struct ordered_record record;

	do {
		if ((recording->deferred.ready.len || recording->build_ids.left ||
		     recording->counts.present) &&
		    (item = next_of_backlog(recording)))
			return item;
		if (!order__next(&recording->order, &record))
			return finish(recording);
	} while (!make_item(recording, &record));
	return &recording->item;
}
