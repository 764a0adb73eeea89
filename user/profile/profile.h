/*
 * The profile: the one model between all sources and all outputs. Rows refer to side tables by
 * number, and the names in those tables are filled in later, by enrich/.
 */
#pragma once

#include "base/strings.h"
#include "base/vec.h"
#include "profile/reservoir.h"
#include "sample.h"

#define MAX_INSTRUCTION_BYTES 15

enum object_kind {
	OBJECT_UNKNOWN, /* no mapping is known; offsets are raw addresses */
	OBJECT_FILE,
	OBJECT_ANONYMOUS, /* generated code; offsets are addresses */
	OBJECT_KERNEL,	  /* offsets are addresses */
};

struct object {
	struct object_key {
		const char *name;     /* as shown: "libc.so.6", "[vdso]"; NULL if unknown */
		const char *build_id; /* in hex, or NULL */
		u32 instance;	      /* tells apart objects that have no build id */
		u32 kind;
	} key;
	const char *path;
	u32 binary; /* its number in the run's struct binaries, or NO_ID */
};

struct location {
	struct location_key {
		u64 offset;
		u32 object;
		u32 version; /* generated code can put several instructions at one address */
	} key;
	u64 address;	    /* as a disassembler of the object shows it */
	const char *symbol; /* NULL if it has no name */
	const char *module; /* the kernel module, if any */
	const char *instruction;
	u64 function; /* where its function starts, if has_function; it may have no name */
	bool has_function;
	u8 bits;
	u8 byte_count;
	u8 bytes[MAX_INSTRUCTION_BYTES];
};

/* A process, from its start or an exec until its end or the next exec. */
struct image {
	u32 pid;
	u64 start_time; /* 0 if it ran before sampling began */
	const char *comm;
};

struct context {
	struct context_key {
		const char *comm;
		const char *cgroup; /* NULL if unknown */
		u32 image;
		u32 tid; /* 0 unless recorded */
		u32 cpu; /* NO_ID unless recorded */
		u32 unused;
	} key;
};

enum place_kind {
	PLACE_UNKNOWN,
	PLACE_ANONYMOUS,
	PLACE_HEAP,
	PLACE_STACK,
	PLACE_KERNEL,
	PLACE_FILE,   /* a mapping of `object`; data offsets are file offsets */
	PLACE_STATIC, /* the image of `object`; data offsets are link-time addresses */
};

/* Where data lives: one variable, or else a region. */
struct place {
	struct place_key {
		u64 variable_start;
		u64 variable_size; /* 0 if it is no variable */
		/* For a shared mapping: with the offset, these identify a datum in any process. */
		u64 device;
		u64 inode;
		u32 object; /* or NO_ID */
		u32 kind;
	} key;
	const char *variable;
};

struct code_row {
	struct code_row_key {
		u64 data_src;
		u32 location;
		u32 context;
		u32 stack; /* 0 for none */
		u32 flags; /* enum code_flag */
	} key;
	struct totals totals;
	u32 latency; /* its number in the event's latencies + 1, or 0 */
	u8 grain;    /* the finest that its data rows still get */
};

/* Every sample of a code row is in one data row, if only in that of the unknown place. */
struct data_row {
	struct data_row_key {
		u64 address; /* only the bits that the grain keeps */
		u64 offset;  /* likewise; see enum place_kind */
		u32 code_row;
		u32 place;
		u32 grain;
		u16 inferred;
		u16 latency; /* the bucket of all its samples; 0 if they have none, or several */
	} key;
	struct totals totals;
};

/* Samples at no memory access. */
struct other_row {
	struct {
		u32 context;
	} key;
	struct totals totals;
};

struct latency {
	u64 buckets[LATENCY_BUCKETS];
};

enum loss {
	LOSS_TABLE_FULL,
	LOSS_RING_FULL,
	LOSS_SKIPPED,  /* the event counted it, but the kernel never ran the program */
	LOSS_BYPASSED, /* the driver wrote it straight to perf's ring, or dropped it */
	LOSS_COUNT,
};

enum event_kind {
	EVENT_STALL,
	EVENT_FAULTS,
	EVENT_MEMORY, /* hardware samples, which have weights */
};

/* How the hardware took an event's samples. */
struct sampling {
	const char *facility;	 /* "Intel PEBS" */
	const char *perf_events; /* as perf would spell them */
	VEC(const char *) pmus;	 /* by CPU; NULL where there is none */
	u32 ldlat;		 /* only loads that took more cycles were sampled; 0 for all */
	u64 throttles;
	double running_share; /* of the time, for which the event had a counter */
};

struct event {
	const char *name;
	enum event_kind kind;
	u64 period;		  /* 0 if the kernel varied it */
	struct sampling hardware; /* for EVENT_MEMORY */

	struct table code_rows;
	struct table data_rows;
	struct table other_rows;
	VEC(struct latency) latencies;
	struct reservoir reservoir;
	u32 data_row_limit;
	bool coarsened;

	u64 verdicts[VERDICT_COUNT]; /* of user-mode samples */
	u64 lost[LOSS_COUNT];
	u64 lost_addresses; /* samples that are in a row, but whose address found no room */
	/* The samples that the event's own count implies for the target, if has_expected. */
	u64 expected;
	bool has_expected;
};

/* What was sampled, and where. */
struct capture_info {
	const char *target;
	u64 duration;
	u64 cache_bytes[4]; /* by level; 0 if unknown */
	u64 lost_mapping_records;
	bool per_cpu; /* the events ran on CPUs, so skipped samples may be anybody's */
	bool has_cpu;
	VEC(const char *) notes; /* sentences on what this run had to do without */
};

struct profile {
	struct strings strings;
	struct table objects;
	struct table locations;
	struct table contexts;
	struct table places;
	VEC(struct image) images;
	VEC(struct event *) events;
	struct capture_info info;
};

/* Every profile has this place. */
#define UNKNOWN_PLACE 0

struct profile *profile__new(void);
void profile__free(struct profile **pointer);

const char *profile__string(struct profile *profile, const char *text);
/* Adds a sentence to info.notes, once. */
PRINTF_LIKE(2) void profile__note(struct profile *profile, const char *format, ...);

/* Each returns the number of the entry with this key, adding it if it is new. */
u32 profile__add_object(struct profile *profile, const struct object *object);
u32 profile__add_location(struct profile *profile, const struct location_key *key);
u32 profile__add_context(struct profile *profile, const struct context_key *key);
u32 profile__add_place(struct profile *profile, const struct place_key *key);

static inline struct object *profile__object(const struct profile *profile, u32 id)
{
	return table__at(&profile->objects, id);
}

static inline struct location *profile__location(const struct profile *profile, u32 id)
{
	return table__at(&profile->locations, id);
}

static inline struct context *profile__context(const struct profile *profile, u32 id)
{
	return table__at(&profile->contexts, id);
}

static inline struct place *profile__place(const struct profile *profile, u32 id)
{
	return table__at(&profile->places, id);
}

static inline void totals__add(struct totals *sum, const struct totals *more)
{
	sum->samples += more->samples;
	sum->period += more->period;
	sum->weight += more->weight;
	sum->weighed += more->weighed;
}

static inline void totals__subtract(struct totals *sum, const struct totals *less)
{
	sum->samples -= less->samples;
	sum->period -= less->period;
	sum->weight -= less->weight;
	sum->weighed -= less->weighed;
}

/* The sum of max(weight, 1) over the samples. */
static inline u64 totals__cost(const struct totals *totals)
{
	return totals->weight + totals->samples - totals->weighed;
}
