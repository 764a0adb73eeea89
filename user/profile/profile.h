/*
 * The profile: the one model between all sources and all outputs. Rows refer to side tables by
 * number, and the names in those tables are filled in later, by enrich/.
 */
#pragma once

#include "base/strings.h"
#include "base/vec.h"
#include "profile/reservoir.h"
#include "profile/types.h"
#include "sample.h"

#define MAX_INSTRUCTION_BYTES 15
/* The version of a location that a call returns to. It is named for the call. */
#define RETURN_ADDRESS UINT32_MAX

enum object_kind {
	OBJECT_UNKNOWN, /* no mapping is known; offsets are raw addresses */
	OBJECT_FILE,
	OBJECT_ANONYMOUS, /* generated code; offsets only tell its locations apart */
	OBJECT_KERNEL,	  /* offsets are addresses */
	OBJECT_MARK,	  /* no code, but where a stack is cut short; see profile/stacks.h */
};

/* Which of an object's functions could be named. */
enum symbol_level {
	SYMBOLS_UNKNOWN,
	SYMBOLS_NONE,
	SYMBOLS_EXPORTED,
	SYMBOLS_ALL,
};

/* Why an object that has DWARF lacks some of what that would give. */
enum source_gap {
	SOURCE_WHOLE,
	SOURCE_NO_SPLIT_FILE,
	SOURCE_NO_SHARED_FILE,
	SOURCE_UNREADABLE,
	SOURCE_NO_WORKER,
	SOURCE_GAPS,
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
	enum symbol_level symbols;
	enum source_gap source_gap;
	bool foreign_root; /* its process had another root, so its source paths are not ours */
};

/* Whether `instance` is the number of an image. */
static inline bool object__belongs_to_image(const struct object_key *key)
{
	return key->kind == OBJECT_ANONYMOUS || key->kind == OBJECT_UNKNOWN;
}

struct location {
	struct location_key {
		u64 offset;
		u32 object;
		u32 version; /* generated code can put several instructions at one address */
	} key;
	u64 address;		  /* as a disassembler of the object shows it */
	const char *symbol;	  /* NULL if it has no name */
	const char *linkage_name; /* NULL unless the symbol is mangled */
	const char *module;	  /* the kernel module, if any */
	const char *instruction;
	const char *source_file; /* of the innermost inlined function; NULL if unknown */
	u32 source_line;	 /* 0 if unknown */
	u32 inlined;		 /* see struct inlined_call */
	u64 function; /* where its function starts, if has_function; it may have no name */
	struct typed_access typed;
	bool has_function;
	u8 bits;
	u8 byte_count;
	u8 bytes[MAX_INSTRUCTION_BYTES];
};

/* Where to look for a location's function and line: a call can be the last instruction of one. */
static inline u64 location__inside(const struct location *location)
{
	return location->address - (location->key.version == RETURN_ADDRESS);
}

/* A call that the compiler inlined. It is known by its number + 1, and 0 is none. */
struct inlined_call {
	struct inlined_key {
		const char *function; /* the one called; NULL if unknown, and likewise the file */
		const char *call_file;
		u32 call_line;
		u32 outer; /* the inlined call that this one is in, always an earlier one */
	} key;
};

/* The source of a function's code, from `offset` until the next entry's. */
struct code_line {
	const char *file; /* NULL if unknown */
	u32 line;	  /* 0 if unknown */
	u32 offset;
};

/* The name of an address outside a function, to which one of its instructions refers. */
struct label {
	u64 address;
	u64 offset; /* from the start of what is named */
	const char *name;
};

/* The machine code of a function that has samples, and what it takes to annotate that. */
struct function_code {
	struct function_key {
		u64 start; /* as in struct location */
		u64 object;
	} key;
	u8 *bytes;
	u32 size;
	VEC(struct code_line) lines; /* by offset */
	VEC(struct label) labels;    /* by address */
};

/* NULL if it has no name for the address. */
const struct label *function_code__label(const struct function_code *code, u64 address);

/* One caller. A stack is the number of its innermost frame + 1, and 0 is the empty stack. */
struct frame {
	struct frame_key {
		u32 location;
		u32 callers; /* the stack above it, which is always an earlier one */
	} key;
};

/* A process, from its start or an exec until its end or the next exec. */
struct image {
	u32 pid;	  /* NO_ID if unknown */
	u64 start_time;	  /* 0 if it ran before sampling began */
	const char *comm; /* "" if unknown */
};

/* As `docker ps` shows it. */
#define CONTAINER_SHORT_ID_DIGITS 12

/* What a cgroup belongs to. Each name is NULL if there is none, or it is unknown. */
struct container {
	const char *name; /* its runtime's name for it, else its short id; or a systemd unit */
	const char *id;
	const char *pod;
	const char *pod_namespace;
};

/* One whose runtime's state was not found has the start of its id as its name. */
bool container__goes_by_id(const struct container *container);

struct context {
	struct context_key {
		const char *comm;   /* NULL if unknown */
		const char *cgroup; /* likewise */
		u32 image;
		u32 tid; /* NO_ID unless recorded */
		u32 cpu; /* NO_ID unless recorded */
		u32 unused;
	} key;
	struct container container;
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

/* What is known of where dynamic memory came from. */
enum allocation {
	ALLOCATION_UNKNOWN, /* or it is no such memory */
	ALLOCATION_AT_SITE,
	ALLOCATION_BEFORE_ATTACH,
	ALLOCATION_UNTRACKED, /* left out, to bound the cost */
};

/* Where data lives: one variable, or else a region, or what one site allocated in a region. */
struct place {
	struct place_key {
		u64 variable_start;
		u64 variable_size; /* 0 if it is no variable */
		/* For a shared mapping: with the offset, these identify a datum in any process. */
		u64 device;
		u64 inode;
		u32 object; /* or NO_ID */
		u32 kind;
		u32 allocation;
		u32 site; /* for ALLOCATION_AT_SITE: the stack of the call; see struct frame */
	} key;
	const char *variable;
	u32 type; /* of the variable; see struct data_type */
};

/* For a shared mapping: equal in every process that maps the same file. */
static inline u64 place__file_hash(const struct place_key *key)
{
	return hash__mix(hash__mix(0, key->device), key->inode);
}

/* How much of a sampled mapping was in huge pages, when it was last looked at. */
struct paging {
	u64 start, end;
	u64 resident_bytes;
	u64 huge_bytes;
	u32 image;
};

struct code_row {
	struct code_row_key {
		u64 data_src;
		u32 location;
		u32 context;
		u32 stack; /* its callers; see struct frame */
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
	struct other_row_key {
		u32 context;
		u32 stack; /* unlike a code row's, it starts with the function that was running */
	} key;
	struct totals totals;
};

/* For what treats both kinds of row alike: it has no location. */
static inline struct code_row_key other_row__code_key(const struct other_row *row)
{
	return (struct code_row_key){ .location = NO_ID,
				      .context = row->key.context,
				      .stack = row->key.stack };
}

/* Branch records with cycle counts, which each time the code since the branch before. */
struct block_row {
	struct block_row_key {
		u32 end;   /* the location of the branch */
		u32 start; /* that of the target of the branch before, or NO_ID if there was none */
		u32 context;
	} key;
	u64 records;
	u64 cycles;
};

struct latency {
	u64 buckets[LATENCY_BUCKETS];
};

static inline void latency__add(struct latency *sum, const struct latency *more)
{
	for (int i = 0; i < LATENCY_BUCKETS; i++)
		sum->buckets[i] += more->buckets[i];
}

enum loss {
	LOSS_TABLE_FULL,
	LOSS_RING_FULL,
	LOSS_SKIPPED,  /* the event counted it, but the kernel never ran the program */
	LOSS_BYPASSED, /* the driver wrote it straight to perf's ring, or dropped it */
	LOSS_DROPPED,  /* in a perf.data: the PMU's driver dropped it */
	LOSS_COUNT,
};

enum event_kind {
	EVENT_STALL,
	EVENT_FAULTS,
	EVENT_MEMORY,  /* hardware samples, which have weights */
	EVENT_COUNTER, /* any other event of a perf.data, such as cycles */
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
	u64 period; /* 0 if the kernel varied it */
	/* These four are only for a sum of windows of several periods; see profile/periods.h. */
	u64 weighted_period; /* the mean of its periods, each weighted by itself */
	double mean_period;  /* of its code rows; its reservoir is as if all had this one */
	double case_periods[VERDICT_COUNT]; /* its verdicts, each times the period of its window */
	bool scaled_weights;		    /* its rows' weights are as if they had, too */
	struct sampling hardware; /* for EVENT_MEMORY; `throttles` for EVENT_COUNTER too */
	u64 duration;		  /* of the merged recordings that have it; else 0 */
	bool imported;		  /* perf sampled it */
	bool counts_time;	  /* its periods are nanoseconds of CPU time */
	bool has_weights;

	struct table code_rows;
	struct table data_rows;
	struct table other_rows;
	struct table block_rows;
	VEC(struct latency) latencies;
	struct reservoir reservoir;
	u32 data_row_limit;
	bool coarsened;
	bool split_by_stacks; /* some code row has had one */

	u64 verdicts[VERDICT_COUNT]; /* of user-mode samples */
	u64 lost[LOSS_COUNT];
	u64 lost_addresses; /* samples that are in a row, but whose address found no room */
	/* The samples that the event's own count implies for the target, if has_expected. */
	u64 expected;
	bool has_expected;
};

/* What ended the sampling, which tells whether two profiles hold equal work or equal time. */
enum coverage {
	COVERAGE_UNKNOWN,
	COVERAGE_WHOLE,	 /* a command, from its exec to its exit */
	COVERAGE_WINDOW, /* until a duration was up, or a signal came */
};

/* The ledger of --allocs. */
struct alloc_tracking {
	bool recorded;
	u64 calls;   /* of the allocator, that the probes saw */
	u64 tracked; /* allocations whose ranges were kept */
	u64 lost;    /* allocations and frees that found no room */
	u64 cost;    /* nanoseconds of the target's CPU time that went to the probes */
};

/* The windows that were read. All zeros, unless they are a daemon's or a range was asked for. */
struct time_span {
	u64 start, end; /* in nanoseconds since 1970 */
	u32 windows;
	u32 rolled_up; /* of those */
	u32 gaps;
	u64 gap_time; /* of all gaps */
	/* The longest gap between two windows; both are 0 if all are inside rolled-up ones. */
	u64 gap_start, gap_end;
};

/* What was sampled, and where. */
struct capture_info {
	const char *target;
	const char *host;    /* its name; NULL if unknown, or several */
	u64 start_time;	     /* in nanoseconds since 1970; 0 if unknown */
	u64 clock_start;     /* the same moment on the clock of images and accesses; 0 if unknown */
	const char *boot_id; /* NULL if unknown, or several; likewise the machine */
	const char *machine; /* "x86_64" */
	u64 duration;	     /* 0 if unknown */
	enum coverage coverage;
	u64 arguments;	    /* a hash of a command's arguments; 0 if unknown */
	u64 cache_bytes[4]; /* by level; 0 if unknown */
	u64 lost_mapping_records;
	struct alloc_tracking allocs;
	struct time_span span;
	bool per_cpu;	 /* events ran on CPUs, and their skipped samples may be anybody's */
	bool whole_host; /* the target was -a or -C */
	bool merged;	 /* it is several recordings, whose durations were added up */
	bool has_cpu;
	bool has_tid;
	bool several_hosts;	 /* why `host` is NULL */
	VEC(const char *) notes; /* sentences on what this run had to do without */
};

/* Of the words before `count` or a NULL. They can hold secrets, and a diff only compares them. */
u64 arguments__hash(char *const *words, size_t count);

/* One window of a store. */
struct time_slot {
	u64 start_time; /* in nanoseconds since 1970 */
	u64 duration;
};

/* What one container had of one event in one slot. */
struct slot_share {
	u32 slot;
	u32 event;
	struct container container; /* with no names for what ran outside any */
	struct totals rows, other;
};

#define MAX_HISTORY_SLOTS 512

/*
 * How the samples were spread over time. It is empty unless they are from one daemon's store. A
 * slot is a window, or past MAX_HISTORY_SLOTS several, with the sum of their durations.
 */
struct history {
	VEC(struct time_slot) slots; /* by start time */
	VEC(struct slot_share) shares;
};

struct profile {
	struct strings strings;
	struct table objects;
	struct table locations;
	struct table contexts;
	struct table places;
	struct table frames;
	struct table inlined_calls;
	struct table functions; /* struct function_code; filled for a store, or on demand */
	struct table types;
	VEC(struct image) images;
	VEC(struct paging) pagings;
	VEC(struct event *) events;
	struct capture_info info;
	struct history history;
};

static inline bool profile__is_from_daemon(const struct profile *profile)
{
	return profile->history.slots.len;
}

/* Every profile has this place. */
#define UNKNOWN_PLACE 0

struct profile *profile__new(void);
void profile__free(struct profile **pointer);

const char *profile__string(struct profile *profile, const char *text);
/* Adds a sentence to info.notes, once. */
PRINTF_LIKE(2) void profile__note(struct profile *profile, const char *format, ...);

/* A new array: the samples of all its events, other samples included, by context. */
u64 *profile__samples_by_context(const struct profile *profile);

/* Each returns the number of the entry with this key, adding it if it is new. */
u32 profile__add_object(struct profile *profile, const struct object *object);
u32 profile__add_location(struct profile *profile, const struct location_key *key);
u32 profile__add_context(struct profile *profile, const struct context_key *key);
u32 profile__add_place(struct profile *profile, const struct place_key *key);
/* The stack of a call at `location`, below `callers`. */
u32 profile__add_frame(struct profile *profile, u32 location, u32 callers);
/* Returns its number + 1. */
u32 profile__add_inlined(struct profile *profile, const struct inlined_key *key);
/* Gives a context the names that it lacks. They are copied. */
void profile__set_container(struct profile *profile, u32 context, const struct container *names);
/* Keeps a copy of a function's bytes, unless it has them. */
struct function_code *profile__add_function(struct profile *profile, u32 object, u64 start,
					    const u8 *bytes, u32 size);

/* NULL if its code was not kept. */
static inline struct function_code *profile__function(const struct profile *profile, u32 object,
						      u64 start)
{
	return table__find(&profile->functions, &(struct function_key){ start, object });
}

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

/* The innermost frame of a stack, or NULL if it is empty. */
static inline const struct frame_key *profile__frame(const struct profile *profile, u32 stack)
{
	return stack ? table__at(&profile->frames, stack - 1) : NULL;
}

/* NULL for 0. */
static inline const struct inlined_key *profile__inlined(const struct profile *profile, u32 call)
{
	return call ? table__at(&profile->inlined_calls, call - 1) : NULL;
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

static inline double totals__mean_period(const struct totals *totals)
{
	return (double)totals->period / (double)MAX(totals->samples, 1);
}

/* The same, rounded down. */
static inline u64 totals__whole_period(const struct totals *totals)
{
	return totals->period / MAX(totals->samples, 1);
}

/* The sum of max(weight, 1) over the samples. */
static inline u64 totals__cost(const struct totals *totals)
{
	return totals->weight + totals->samples - totals->weighed;
}
