#include "perfdata/recording.h"

#include "perfdata/header.h"
#include "perfdata/metadata.h"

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

static bool make_sample(struct recording *recording, const struct ordered_record *record)
{
	struct recorded_item *item = &recording->item;
	const struct attr *attr = &recording->catalog.events.items[record->placement.event].attr;

	item->record.kind = RECORD_SAMPLE;
	item->sample.event = record->placement.event;
	if (!recorded_sample__parse(&item->sample, &recording->counts, attr, record->bytes)) {
		recording->catalog.malformed_samples++;
		recording->counts.present = false;
		return false;
	}
	recording->counts_by_thread = attr->inherited;
	return !recording->counts.present || next_member(recording);
}

static void warn_of_stream(struct catalog *catalog, const struct stream *stream, size_t number)
{
	char member[40] = "";

	if (number)
		snprintf(member, sizeof(member), " of data.%zu", number - 1);
	if (stream->read_errno)
		catalog__warn(catalog, "could not be read past byte %" PRIu64 "%s: %s",
			      stream->offset, member, strerror(stream->read_errno));
	if (stream->zstd_failure)
		catalog__warn(catalog,
			      "has damaged zstd data before byte %" PRIu64
			      "%s (%s); what follows is left out",
			      stream->damaged_at, member, stream->zstd_failure);
	else if (stream->damaged_at)
		catalog__warn(catalog,
			      "is damaged at byte %" PRIu64 "%s; %" PRIu64
			      " bytes that hold no records were skipped",
			      stream->damaged_at, member, stream->damaged_bytes);
}

static void warn_of_ending(struct recording *recording)
{
	struct catalog *catalog = &recording->catalog;
	bool cut = false;

	vec_for_each(input, &recording->order.inputs) {
		warn_of_stream(catalog, &input->stream, input - recording->order.inputs.items);
		cut |= input->stream.cut;
	}
	if (recording->header.unfinished)
		catalog__warn(catalog,
			      "is unfinished, because perf was killed or is still running; "
			      "its samples were read, but it has no table of build ids");
	else if (cut)
		catalog__warn(catalog, "is truncated; the samples before the cut were read%s",
			      recording->header.lacks_features
				      ? ", but its table of build ids is lost"
				      : "");
	else if (recording->header.lacks_features)
		catalog__warn(catalog,
			      "is truncated or damaged after its samples; build ids and the "
			      "names of events may be missing");
	if (recording->order.changed)
		catalog__warn(catalog, "shrank while it was read, so samples are missing");
	if (catalog->refusal.message[0])
		vec_push(&catalog->facts.warnings, alloc__string(catalog->refusal.message));
}

static void warn_of_records(struct recording *recording)
{
	struct catalog *catalog = &recording->catalog;
	const struct order *order = &recording->order;

	if (catalog->unknown_samples)
		catalog__warn(catalog,
			      "has samples of events that it does not describe; %" PRIu64
			      " skipped",
			      catalog->unknown_samples);
	if (catalog->malformed_samples)
		catalog__warn(catalog, "has malformed samples; %" PRIu64 " skipped",
			      catalog->malformed_samples);
	if (order->late_records)
		catalog__warn(catalog,
			      "has records of mappings or tasks that came too late to be put in "
			      "order (%" PRIu64 "), so some samples may be misnamed%s",
			      order->late_records,
			      order->overflowed
				      ? "; a plain file, without -z, needs less memory to sort"
				      : "");
}

const struct recorded_item *recording__next(struct recording *recording)
{
	struct recorded_item *item = &recording->item;
	struct ordered_record record;

	if (next_build_id(recording) || (recording->counts.present && next_member(recording)))
		return item;
	while (order__next(&recording->order, &record)) {
		item->time = record.placement.time;
		if (record.type == TYPE_SAMPLE
			    ? make_sample(recording, &record)
			    : record__parse(record.bytes.at, record.bytes.left, &item->record))
			return item;
	}
	if (!recording->ended) {
		recording->ended = true;
		metadata__finish(&recording->catalog);
		warn_of_ending(recording);
		warn_of_records(recording);
	}
	return NULL;
}
