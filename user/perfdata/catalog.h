/* What is known of a recording so far: its facts, its events, and whose each record is. */
#pragma once

#include "base/strings.h"
#include "perfdata/attr.h"
#include "perfdata/recording.h"

#define RECENT_IDS 256

struct known_event {
	struct attr attr;
	bool named;	  /* by the file */
	u64 lost_records; /* as the kernel's LOST records say */
	u64 lost_in_all;  /* as perf says at the end */
};

struct event_id {
	u64 key;
	u32 event;
};

struct catalog {
	const char *name;
	struct recording_facts facts;
	VEC(struct known_event) events; /* as in `facts` */
	struct table ids;
	struct event_id recent[RECENT_IDS];
	u64 listed_ids;
	u64 event_types;
	bool has_trailers; /* as the first event says */
	bool trailers_differ;
	struct table pmus;
	struct strings strings;
	size_t string_bytes;
	struct error refusal; /* why nothing more can be read, or "" */

	u64 unknown_samples;
	u64 malformed_samples;
	u64 malformed_records;
	u64 unknown_records;
	u32 unknown_type; /* of the last of them */
};

struct placement {
	u64 time;  /* 0 if it has none */
	u32 event; /* of a sample */
};

/* For a record that makes no item. If it is a sample, that is because its event is unknown. */
#define NO_PLACEMENT ((struct placement){ .event = NO_ID })

void catalog__init(struct catalog *catalog, const char *name);
void catalog__free(struct catalog *catalog);
/* A copy that lasts. NULL for "", or if the file has had more than its share. */
const char *catalog__keep(struct catalog *catalog, const char *text);
/* The sentence begins with the recording's name, which this adds. */
PRINTF_LIKE(2) void catalog__warn(struct catalog *catalog, const char *format, ...);

/* Takes an attr from the cursor. False, with a refusal, if its samples cannot be read. */
bool catalog__add_event(struct catalog *catalog, struct cursor *attr);
/* Adds ids to the last event. */
bool catalog__add_ids(struct catalog *catalog, struct cursor ids);
void catalog__name_event(struct catalog *catalog, u32 event, const char *name);
void catalog__add_pmu(struct catalog *catalog, u32 type, const char *name);

/* The event that has this id, or NO_ID. */
u32 catalog__event_of(struct catalog *catalog, u64 id);
/* The event of a kernel record other than a sample, or NO_ID. */
u32 catalog__event_in_trailer(struct catalog *catalog, struct raw_record record);
struct placement catalog__place_sideband(struct catalog *catalog, u32 type,
					 struct raw_record record);

static inline struct placement placement__at(u64 time, u32 event)
{
	return (struct placement){ time == UINT64_MAX ? 0 : time, event };
}

__attribute__((always_inline)) static inline struct placement
catalog__place(struct catalog *catalog, u32 type, struct raw_record record)
{
	const struct known_event *events = catalog->events.items;
	u32 event = 0;

	if (type != TYPE_SAMPLE)
		return catalog__place_sideband(catalog, type, record);
	if (catalog->events.len > 1)
		event = catalog__event_of(catalog,
					  raw_record__word(record, events->attr.id.in_sample));
	if (event >= catalog->events.len)
		return NO_PLACEMENT;
	return placement__at(raw_record__word(record, events[event].attr.time.in_sample), event);
}
