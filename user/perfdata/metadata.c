#include "perfdata/metadata.h"

#define EVENT_TYPE_NAME_BYTES 64
#define MAX_EVENT_TYPES 4096
#define UPDATE_OF_NAME 2
#define MAX_COMMAND_BYTES 4096
#define MAX_COMMAND_WORDS 65536
#define UNKNOWN_TRACE "AUX trace"

/* A length, then that many bytes, which end in padding. */
static const char *take_string(struct cursor *cursor)
{
	struct cursor text = cursor__part(cursor, cursor__unsigned(cursor, 4));

	return cursor__string(&text);
}

static void read_command(struct catalog *catalog, struct cursor *cursor)
{
	char command[MAX_COMMAND_BYTES];
	struct writer writer = writer__over(command, sizeof(command));
	u32 count = cursor__unsigned(cursor, 4);

	vec_string__free(&catalog->facts.words);
	for (u32 left = count; left && cursor->left && !cursor->failed; left--) {
		const char *word = take_string(cursor);

		writer__add(&writer, "%s%s", writer.length ? " " : "", word);
		if (count <= MAX_COMMAND_WORDS)
			vec_push(&catalog->facts.words, alloc__string(word));
	}
	catalog->facts.command = catalog__keep(catalog, command);
}

static void read_event_names(struct catalog *catalog, struct cursor *cursor)
{
	u32 count = cursor__unsigned(cursor, 4);
	u32 attr_size = cursor__unsigned(cursor, 4);

	for (u32 event = 0; event < MIN(count, catalog->events.len) && !cursor->failed; event++) {
		const char *name;
		u32 ids;

		cursor__take(cursor, attr_size);
		ids = cursor__unsigned(cursor, 4);
		name = take_string(cursor);
		cursor__array(cursor, ids, 8);
		if (!catalog->events.items[event].named)
			catalog__name_event(catalog, event, name);
	}
}

static void read_pmus(struct catalog *catalog, struct cursor *cursor)
{
	for (u32 left = cursor__unsigned(cursor, 4); left && !cursor->failed; left--) {
		u32 type = cursor__unsigned(cursor, 4);

		catalog__add_pmu(catalog, type, take_string(cursor));
	}
}

static void read_caches(struct catalog *catalog, struct cursor *cursor)
{
	struct recording_facts *facts = &catalog->facts;

	if (cursor__unsigned(cursor, 4) != 1) /* version */
		return;
	for (u32 left = cursor__unsigned(cursor, 4); left && !cursor->failed; left--) {
		u32 level = cursor__unsigned(cursor, 4);
		const char *type;
		char *unit;
		u64 bytes;

		cursor__take(cursor, 12); /* line size, sets and ways */
		type = take_string(cursor);
		bytes = strtoull(take_string(cursor), &unit, 10);
		bytes <<= *unit == 'K' ? 10 : *unit == 'M' ? 20 : 0;
		take_string(cursor); /* its CPUs */
		if (level < ARRAY_SIZE(facts->cache_bytes) && strcmp(type, "Instruction") != 0)
			facts->cache_bytes[level] = MAX(facts->cache_bytes[level], bytes);
	}
}

static void read_clock(struct catalog *catalog, struct cursor *cursor)
{
	u32 version = cursor__unsigned(cursor, 8); /* and the clock's id */
	u64 wall = cursor__unsigned(cursor, 8);
	u64 clock = cursor__unsigned(cursor, 8);

	if (version == 1 && !cursor->failed)
		catalog->facts.wall_offset = (s64)(wall - clock);
}

static void read_host(struct catalog *catalog, struct cursor *cursor)
{
	catalog->facts.host = catalog__keep(catalog, take_string(cursor));
}

static void read_release(struct catalog *catalog, struct cursor *cursor)
{
	catalog->facts.release = catalog__keep(catalog, take_string(cursor));
}

static void read_machine(struct catalog *catalog, struct cursor *cursor)
{
	catalog->facts.machine = catalog__keep(catalog, take_string(cursor));
}

static void (*const feature_readers[])(struct catalog *catalog, struct cursor *cursor) = {
	[FEATURE_HOSTNAME] = read_host,		 [FEATURE_RELEASE] = read_release,
	[FEATURE_ARCH] = read_machine,		 [FEATURE_COMMAND] = read_command,
	[FEATURE_EVENT_DESC] = read_event_names, [FEATURE_PMU_MAPPINGS] = read_pmus,
	[FEATURE_CACHE] = read_caches,		 [FEATURE_CLOCK_DATA] = read_clock,
};

bool metadata__uses_feature(u64 feature)
{
	return feature < ARRAY_SIZE(feature_readers) && feature_readers[feature];
}

void metadata__add_feature(struct catalog *catalog, u64 feature, struct cursor bytes)
{
	if (metadata__uses_feature(feature))
		feature_readers[feature](catalog, &bytes);
}

/* An entry has only a config, which different types share. So it names what nothing else can. */
void metadata__add_event_type(struct catalog *catalog, struct cursor *entry)
{
	u64 config = cursor__unsigned(entry, 8);
	struct cursor text = cursor__part(entry, MIN(entry->left, EVENT_TYPE_NAME_BYTES));
	const char *name = cursor__string(&text);

	if (++catalog->event_types > MAX_EVENT_TYPES)
		return;
	for (u32 i = 0; i < catalog->events.len; i++) {
		const struct known_event *event = &catalog->events.items[i];

		if (!event->named && event->attr.config == config &&
		    (event->attr.type == ATTR_TRACEPOINT || event->attr.type > ATTR_BREAKPOINT))
			catalog__name_event(catalog, i, name);
	}
}

static void read_update(struct catalog *catalog, struct cursor *body)
{
	u64 kind = cursor__unsigned(body, 8);
	u32 event = catalog__event_of(catalog, cursor__unsigned(body, 8));

	if (kind == UPDATE_OF_NAME)
		catalog__name_event(catalog, event, cursor__string(body));
}

static void read_trace_kind(struct catalog *catalog, struct cursor *body)
{
	static const char *const kinds[] = {
		UNKNOWN_TRACE, "Intel PT",     "Intel BTS",	"CoreSight ETM",
		"Arm SPE",     "s390 CPU-MSF", "HiSilicon PTT", "PowerPC VPA DTL",
	};
	u32 kind = cursor__unsigned(body, 4);

	catalog->facts.trace = kinds[kind < ARRAY_SIZE(kinds) ? kind : 0];
}

/* A loss is never dropped for want of an owner. */
static u32 or_first(u32 event)
{
	return event == NO_ID ? 0 : event;
}

static void read_lost(struct catalog *catalog, struct cursor *body)
{
	u32 event = or_first(catalog__event_of(catalog, cursor__unsigned(body, 8)));
	u64 count = cursor__unsigned(body, 8);

	catalog->events.items[event].lost_records += count;
	catalog->facts.events.items[event].lost_in_ring += count;
}

static void read_lost_samples(struct catalog *catalog, struct raw_record record, u64 count)
{
	u32 index = or_first(catalog__event_in_trailer(catalog, record));
	struct known_event *event = &catalog->events.items[index];

	/* At its end, perf writes what each event has lost in the ring, with no time or task. */
	if (event->attr.read_format & COUNT_LOST &&
	    !word_place__in_trailer(event->attr.time, record) &&
	    !word_place__in_trailer(event->attr.task, record))
		event->lost_in_all += count;
	else
		catalog->facts.events.items[index].dropped += count;
}

static void read_kernel_record(struct catalog *catalog, struct raw_record record)
{
	struct recorded_event *events = catalog->facts.events.items;
	struct cursor body = raw_record__cursor(record);
	struct record_header header = record_header__read(&body);
	u32 event;

	switch (header.type) {
	case TYPE_LOST:
		read_lost(catalog, &body);
		break;
	case TYPE_LOST_SAMPLES:
		if (!(header.misc & MISC_LOST_BY_FILTER))
			read_lost_samples(catalog, record, cursor__unsigned(&body, 8));
		break;
	case TYPE_THROTTLE:
		cursor__take(&body, 8); /* time */
		events[or_first(catalog__event_of(catalog, cursor__unsigned(&body, 8)))]
			.throttles++;
		break;
	case TYPE_AUX:
		event = catalog__event_in_trailer(catalog, record);
		if (event != NO_ID && events[event].type > ATTR_BREAKPOINT)
			events[event].is_trace = true;
		break;
	default:
		break;
	}
}

void metadata__add_record(struct catalog *catalog, struct raw_record record)
{
	struct cursor body = raw_record__cursor(record);
	u32 type = record_header__read(&body).type;
	u64 feature;

	if ((type > LAST_KERNEL_TYPE && type < TYPE_ATTR) ||
	    (type > LAST_USER_TYPE && type < TYPE_LIMIT)) {
		catalog->unknown_records++;
		catalog->unknown_type = type;
	}
	switch (type) {
	case TYPE_SAMPLE:
		catalog->unknown_samples++;
		break;
	case TYPE_ATTR:
		if (catalog__add_event(catalog, &body))
			catalog__add_ids(catalog, body);
		break;
	case TYPE_EVENT_TYPE:
		metadata__add_event_type(catalog, &body);
		break;
	case TYPE_EVENT_UPDATE:
		read_update(catalog, &body);
		break;
	case TYPE_FEATURE:
		feature = cursor__unsigned(&body, 8);
		metadata__add_feature(catalog, feature, body);
		break;
	case TYPE_AUXTRACE_INFO:
		read_trace_kind(catalog, &body);
		break;
	case TYPE_AUXTRACE:
		catalog->facts.trace = catalog->facts.trace ?: UNKNOWN_TRACE;
		break;
	default:
		if (catalog->events.len)
			read_kernel_record(catalog, record);
	}
}

/*
 * A LOST record names the next event to use the ring, and the last loss may get none. So perf's
 * totals are better, provided that they cover all that the records tell of.
 */
void metadata__finish(struct catalog *catalog)
{
	u64 in_records = 0, in_totals = 0;

	vec_for_each(event, &catalog->events) {
		in_records += event->lost_records;
		in_totals += event->lost_in_all;
	}
	for (size_t i = 0; in_totals >= in_records && i < catalog->events.len; i++)
		catalog->facts.events.items[i].lost_in_ring = catalog->events.items[i].lost_in_all;
}
