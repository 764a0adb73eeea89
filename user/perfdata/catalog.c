#include "perfdata/catalog.h"

#include <stdarg.h>

#define MAX_EVENTS 16384
#define MAX_IDS (4 << 20)
#define MAX_PMUS 4096
#define MAX_STRING_BYTES (8 << 20)

struct pmu_name {
	u32 key;
	const char *name;
};

void catalog__init(struct catalog *catalog, const char *name)
{
	*catalog = (struct catalog){ .ids = TABLE_OF(struct event_id),
				     .pmus = TABLE_OF(struct pmu_name) };
	strings__init(&catalog->strings);
	catalog->name = strings__intern(&catalog->strings, name);
}

void catalog__free(struct catalog *catalog)
{
	vec_string__free(&catalog->facts.warnings);
	vec_string__free(&catalog->facts.words);
	vec_free(&catalog->facts.events);
	vec_free(&catalog->events);
	table__free(&catalog->ids);
	table__free(&catalog->pmus);
	strings__free(&catalog->strings);
}

const char *catalog__keep(struct catalog *catalog, const char *text)
{
	if (!text[0] || catalog->string_bytes > MAX_STRING_BYTES)
		return NULL;
	catalog->string_bytes += strlen(text) + 64;
	return strings__intern(&catalog->strings, text);
}

void catalog__warn(struct catalog *catalog, const char *format, ...)
{
	char text[512], sentence[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	snprintf(sentence, sizeof(sentence), "%s %s", catalog->name, text);
	vec_push(&catalog->facts.warnings, alloc__string(sentence));
}

static void find_pmu(struct catalog *catalog, struct recorded_event *event)
{
	static const char *const tracers[] = { "intel_pt", "intel_bts", "arm_spe",
					       "cs_etm",   "hisi_ptt",	"vpa_dtl" };
	bool generic = event->type == ATTR_HARDWARE || event->type == ATTR_CACHE;
	u32 type = generic ? (event->config >> 32 ?: ATTR_RAW) : event->type;
	const struct pmu_name *pmu = table__find(&catalog->pmus, &type);

	if (!pmu)
		return;
	event->pmu = pmu->name;
	array_for_each(tracer, tracers)
		event->is_trace |= !generic && text__starts_with(pmu->name, *tracer);
}

void catalog__add_pmu(struct catalog *catalog, u32 type, const char *name)
{
	if (catalog->pmus.len >= MAX_PMUS || table__find(&catalog->pmus, &type))
		return;
	name = catalog__keep(catalog, name);
	if (!name)
		return;
	((struct pmu_name *)table__intern(&catalog->pmus, &type))->name = name;
	vec_for_each(event, &catalog->facts.events)
		find_pmu(catalog, event);
}

/* A record does not say how it is laid out, so every event must have its id in the same place. */
static bool can_be_told_apart(const struct attr *a, const struct attr *b)
{
	return a->id.in_sample && a->id.in_sample == b->id.in_sample;
}

static bool check_event(struct catalog *catalog, const struct attr *attr, const char *name)
{
	char bit[64];
	struct writer writer = writer__over(bit, sizeof(bit));

	if (attr__unknown_bit(attr, &writer))
		return fail(&catalog->refusal,
			    "%s has an event (%s) that sets %s, which is newer than this memtrace; "
			    "record without it, or update memtrace",
			    catalog->name, name, bit);
	if (catalog->events.len && !can_be_told_apart(&catalog->events.items[0].attr, attr))
		return fail(&catalog->refusal,
			    "%s has several events, and its samples do not say whose they are; "
			    "record again with perf record --sample-identifier",
			    catalog->name);
	if (catalog->events.len == MAX_EVENTS)
		return fail(&catalog->refusal, "%s has more than %d events; record fewer",
			    catalog->name, MAX_EVENTS);
	return true;
}

bool catalog__add_event(struct catalog *catalog, struct cursor *bytes)
{
	char name[64];
	struct writer writer = writer__over(name, sizeof(name));
	struct recorded_event event;
	struct attr attr;

	if (!attr__parse(bytes, &attr))
		return fail(&catalog->refusal,
			    "%s has a damaged description of an event; copy or record it again",
			    catalog->name);
	attr__name(&attr, &writer);
	if (!check_event(catalog, &attr, name))
		return false;
	event = (struct recorded_event){ .name = strings__intern(&catalog->strings, name),
					 .type = attr.type,
					 .config = attr.config,
					 .sample_type = attr.sample_type,
					 .period = attr.has_frequency ? 0 : attr.period,
					 .precise_ip = attr.precise_ip,
					 .starts_at_exec = attr.starts_at_exec };
	event.filters_branches =
		!(attr.branch_type & BRANCHES_ANY) && (attr.branch_type & BRANCHES_OF_A_KIND);
	find_pmu(catalog, &event);
	vec_push(&catalog->facts.events, event);
	vec_push(&catalog->events, (struct known_event){ .attr = attr });
	catalog->has_trailers = catalog->events.items[0].attr.has_trailers;
	catalog->trailers_differ |=
		attr.time.in_trailer != catalog->events.items[0].attr.time.in_trailer;
	return true;
}

bool catalog__add_ids(struct catalog *catalog, struct cursor ids)
{
	catalog->listed_ids += ids.left / 8;
	if (catalog->listed_ids > MAX_IDS)
		return fail(&catalog->refusal,
			    "%s lists more than %d event ids; record fewer events or threads",
			    catalog->name, MAX_IDS);
	while (ids.left >= 8) {
		u64 id = cursor__unsigned(&ids, 8);
		struct event_id *entry = table__intern(&catalog->ids, &id);

		entry->event = catalog->events.len - 1;
		catalog->recent[id % RECENT_IDS] = *entry;
	}
	return true;
}

void catalog__name_event(struct catalog *catalog, u32 event, const char *name)
{
	if (event >= catalog->events.len || !(name = catalog__keep(catalog, name)))
		return;
	catalog->facts.events.items[event].name = name;
	catalog->events.items[event].named = true;
}

u32 catalog__event_of(struct catalog *catalog, u64 id)
{
	struct event_id *recent = &catalog->recent[id % RECENT_IDS];
	const struct event_id *entry;

	/* What perf makes up has the id 0, and is laid out as for the first event. */
	if (catalog->events.len <= 1 || !id)
		return catalog->events.len ? 0 : NO_ID;
	if (recent->key == id)
		return recent->event;
	entry = table__find(&catalog->ids, &id);
	if (!entry)
		return NO_ID;
	*recent = *entry;
	return entry->event;
}

u32 catalog__event_in_trailer(struct catalog *catalog, struct raw_record record)
{
	if (!catalog->events.len)
		return NO_ID;
	return catalog__event_of(catalog,
				 word_place__in_trailer(catalog->events.items[0].attr.id, record));
}

static u64 time_in_trailer(struct catalog *catalog, struct raw_record record)
{
	u32 event = catalog->trailers_differ ? catalog__event_in_trailer(catalog, record) : 0;

	if (event >= catalog->events.len)
		return 0;
	return word_place__in_trailer(catalog->events.items[event].attr.time, record);
}

struct placement catalog__place_sideband(struct catalog *catalog, u32 type,
					 struct raw_record record)
{
	switch (type) {
	case TYPE_MMAP:
	case TYPE_MMAP2:
	case TYPE_COMM:
	case TYPE_FORK:
	case TYPE_EXIT:
	case TYPE_KSYMBOL:
	case TYPE_CGROUP:
	case TYPE_DEFERRED_CALLCHAIN:
		return placement__at(time_in_trailer(catalog, record), 0);
	case TYPE_BUILD_ID:
		return placement__at(0, 0);
	default:
		return NO_PLACEMENT;
	}
}
