/*
 * The kernel's tables. Each event has two sets in each shard: programs fill one while user space
 * drains the other. CPUs of different shards write no common cache line in them. All are BPF arrays
 * that user space maps into its memory, because the kernel silently skips every sample on a CPU
 * that is inside a map system call, even a preempted one.
 */
#pragma once

#include "news.h"
#include "sample.h"

#define MAX_EVENTS 4
#define MAX_SHARDS 8
#define MAX_SETS (2 * MAX_EVENTS * MAX_SHARDS)
#define NO_EVENT 0xff
#define MAX_TARGET_PIDS 4096
/* The kernel's PID_MAX_LIMIT. */
#define PID_LIMIT (1 << 22)

/* Fixed before the programs load. Capacities are for one set, and are powers of two. */
struct settings {
	__u32 code_capacity;
	__u32 data_capacity;
	__u32 access_capacity;
	__u32 block_capacity; /* 0 unless branch records are kept */
	__u32 stack_capacity; /* in blocks; 0 without -g */
	__u32 recipe_slots;
	__u32 rule_slots;     /* 0 unless user stacks are walked */
	__u32 shared_walkers; /* how many all CPUs have between them; 0 if each has its own */
	__u32 kernel_depth;   /* a chain of the kernel's with so many frames may have had more */
	__u32 ring_wakeup_bytes;
	__u32 min_load_latency; /* for IBS, which may have no such filter of its own */
	__u32 v1_hierarchy;	/* the cgroup hierarchy to look at besides v2, or 0 */
	__u16 event_count;
	__u16 shard_count; /* a power of two; a CPU's shard is its number modulo this */
	__u8 stall_event;  /* each is an event's number, or NO_EVENT */
	__u8 fault_event;
	__u8 load_event;
	__u8 store_event;
	__u8 key_by_tid;
	__u8 key_by_cpu;
	__u8 follows_command; /* events on CPUs keep target_pid from its exec on, and its children
			       */
	__u8 lists_pids;      /* there may be more targets than target_pid */
	__u8 unused[3];
	__u8 watches_cgroup; /* the target is one: of `v1_hierarchy` if `cgroup_is_v1` */
	__u8 cgroup_is_v1;
	__u8 tells_cgroups; /* else there is no news, and a key has only the v2 cgroup */
	__u8 probes_allocator;
	__u8 continuous; /* the programs time themselves, and wake user space only when they must */
};
_Static_assert(sizeof(struct settings) == 68, "no implicit padding");

static inline __u32 set__number(__u32 shard, __u32 event, __u32 event_count, __u32 side)
{
	return 2 * (shard * event_count + event) + side;
}

/* A hash index has this many slots for each entry. A slot is 0, or hash << 32 | entry + 1. */
#define INDEX_SLOTS_PER_ENTRY 2

struct time_range {
	__u64 first;
	__u64 last;
};

struct code_entry {
	struct code_key key;
	struct totals totals;
	struct time_range times;
	__u32 data_entries;
	__u32 least_grain; /* of those, as its hint says */
};
_Static_assert(sizeof(struct code_entry) == 128, "no implicit padding");

/*
 * Once the profile has made an instruction's addresses coarser, finer entries would only be work
 * for the drain. A hint is the hash of its key with that grain in the low bits, in one of two
 * slots.
 */
#define GRAIN_HINTS 16384
#define HINT_GRAIN_MASK 3U

static inline __u32 hint__hash(const struct code_key *key)
{
	__u64 hash = hash__mix(hash__mix(hash__mix(0, key->iaddr), key->image), key->data_src);

	return hash__mix(hash__mix(hash, (__u64)key->pid << 32 | key->tid), key->flags);
}

static inline __u32 hint__first_slot(__u32 hash)
{
	return hash >> 2 & (GRAIN_HINTS - 2);
}

static inline int hint__is_for(__u32 hint, __u32 hash)
{
	return (hint ^ hash) <= HINT_GRAIN_MASK;
}

struct latency_entry {
	__u32 buckets[LATENCY_BUCKETS];
};

struct data_key {
	__u64 address;
	__u32 code; /* an entry of the same set's code table */
	__u8 grain;
	__u8 latency; /* its bucket, so that any group of data entries has a histogram too */
	__u16 flags;
};
_Static_assert(sizeof(struct data_key) == 16, "no implicit padding");

struct data_entry {
	struct data_key key;
	struct totals totals;
	struct time_range times;
	/* The lowest and highest address seen: user space checks that one name covers both. */
	__u64 low;
	__u64 high;
};
_Static_assert(sizeof(struct data_entry) == 80, "no implicit padding");

/* A whole access, for the reservoir. Those with the lowest random priorities are kept. */
struct access_entry {
	__u64 time;
	__u64 address;
	__u32 code;
	__u32 tid;
	__u32 weight;
	__u32 priority;
	__u16 cpu;
	__u16 size;
	__u32 flags;
};
_Static_assert(sizeof(struct access_entry) == 40, "no implicit padding");

/*
 * Past half of the access table, each further 32nd admits half as many priorities. The table
 * therefore holds every access under the limit of its final fill, whatever the sample rate.
 */
static inline __u32 access__limit(__u32 limit, __u32 fill, __u32 capacity)
{
	if (fill < capacity / 2)
		return limit;
	if (fill >= capacity)
		return 0;
	return limit >> (1 + (fill - capacity / 2) * 32 / capacity);
}

/* The code from one branch's target to the next branch, as branch records time it. */
struct block_key {
	__u64 end;
	__u64 start; /* 0 for a sample's oldest record */
	__u32 owner; /* an entry of the same set's code table, which tells only the context */
	__u32 unused;
};
_Static_assert(sizeof(struct block_key) == 24, "no implicit padding");

struct block_entry {
	struct block_key key;
	__u64 records;
	__u64 cycles;
	struct time_range times;
};
_Static_assert(sizeof(struct block_entry) == 56, "no implicit padding");

/* How many entries of a set are taken; racing CPUs can push a count past the capacity. */
struct set_fill {
	__u32 code;
	__u32 data;
	__u32 accesses;
	__u32 blocks;
	__u32 stacks;
	__u32 resets; /* how often the set was emptied */
	__u32 unused[10];
};
_Static_assert(sizeof(struct set_fill) == 64, "a cache line");

/* A table is drained early once more than one part in this many is taken. */
#define DUE_CODE_RATIO 4
#define DUE_DATA_RATIO 8

/* What user space changes while the programs run. */
struct control {
	__u32 side;			  /* the one that programs fill */
	__u32 byte_quota[MAX_EVENTS];	  /* data entries an instruction gets at byte grain */
	__u32 priority_limit[MAX_EVENTS]; /* the reservoir wants priorities under this */
	__u32 pid_level;		  /* depth of memtrace's pid namespace */
	__u64 pid_namespace;
	__u32 target_pid;    /* where events are per CPU: the first process to keep, or 0 for all */
	__u32 target_thread; /* likewise the one thread to keep, or 0 */
	__u32 sampling;	     /* 0 while events are still being attached */
	__u32 tracks_allocs; /* enum alloc_scope; if any, samples with an address take the ring */
	__u64 target_cgroup; /* where events are per CPU: the cgroup to keep, or 0 */
	__u64 cgroup_roots[2]; /* where paths start in v2 and in v1, or 0 for the host's root */
	__u64 allocs_lost;
	__u32 may_wake; /* in a continuous run: the next news may wake user space, and clears this
			 */
	__u32 awaits_miss;  /* likewise the next fault that lacks an unwind rule */
	__u64 vmap_lock;    /* its address, or one of the two below */
	__u32 walks_allocs; /* see alloc_chains.h; not yet while the traps are timed */
	__u32 unused[3];
	struct set_fill fills[MAX_SETS];
	__u32 grain_hints[GRAIN_HINTS];
};
_Static_assert(sizeof(struct control) % 64 == 0, "whole cache lines");

#define VMAP_LOCK_UNKNOWN 0
#define VMAP_LOCK_HARMLESS 1

enum counter {
	COUNTER_SEEN,	    /* of the target, lost or not */
	COUNTER_NOT_TARGET, /* idle, another process, outside the pid namespace, or too early */
	COUNTER_TABLE_FULL,
	COUNTER_RING_FULL,
	COUNTER_COUNT,
};

/* What became of the target's branch records. */
struct branch_counts {
	__u64 kept;
	__u64 untimed;
	__u64 lost; /* a table was full */
};

/* Counted only in a continuous run. Times are in nanoseconds. */
struct program_costs {
	__u64 interrupts;
	__u64 idle_interrupts; /* those of them that found the CPU idle */
	__u64 faults;
	__u64 time;
	__u64 forks; /* of any process on the host */
	__u64 fork_time;
};

/* In a continuous run: how one CPU's timer, or its event for a kind of fault, has kept time. */
struct beat {
	__u64 period;
	__u64 due;     /* the event's count at which its next sample is */
	__u64 skipped; /* just before a sample of the target */
};

enum beat_id {
	BEAT_TIMER,
	BEAT_MINOR_FAULT,
	BEAT_MAJOR_FAULT,
	BEAT_COUNT
};

/* Takes the event's count at a sample, and returns how many before that one never came. */
static inline __u64 beat__follow(struct beat *beat, __u64 count, __u64 period)
{
	__u64 missed = 0, next = count + period;

	/* Each period has an event of its own, with its own count. */
	if (period && period == beat->period && count >= beat->due) {
		missed = (count - beat->due) / period;
		next = beat->due + (missed + 1) * period;
	}
	beat->period = period;
	beat->due = next;
	return missed;
}

struct cpu_counters {
	/* Odd while a program runs: a drain waits until each CPU has left the old side. */
	__u64 running;
	struct branch_counts branches;
	struct program_costs costs;
	struct beat beats[BEAT_COUNT];
	__u64 unused[5];
	__u64 counts[MAX_EVENTS][COUNTER_COUNT];
};
_Static_assert(sizeof(struct cpu_counters) % 64 == 0, "CPUs share no cache line");

/* In a continuous run: about when each pid, or another in its slot, last had a sample. */
#define STAMPED_PIDS 8192

struct sample_stamps {
	__u32 by_pid[STAMPED_PIDS];
	__u32 layouts[STAMPED_PIDS]; /* a hash of what its latest NEWS_LAYOUT was about */
};

/* Quarters of a second, roughly, so that a slot is seldom written. 0 is never. */
static inline __u32 time__stamp(__u64 time)
{
	return (time >> 28) + 1;
}

/*
 * Extents are the variables and mappings of a process that user space has met, in address
 * order. A coarse data entry stays inside one, so coarsening never blurs two names.
 */
#define EXTENT_LISTS 64
#define EXTENTS_PER_LIST 128

struct extent_list {
	__u32 pid;
	__u32 count;
	struct extent extents[EXTENTS_PER_LIST];
};
_Static_assert(sizeof(struct extent_list) == 8 + 16 * EXTENTS_PER_LIST, "no implicit padding");

/* Arguments and results of the programs that user space runs by hand. */
#define KERNEL_READ_BYTES 256

struct kernel_query {
	__u64 time;
	__u8 bytes[KERNEL_READ_BYTES];
};
