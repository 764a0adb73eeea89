/* The maps and globals that all programs share. User space sizes the maps before loading. */
#pragma once

#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "kernel_types.h"
#include "recipe.h"
#include "tables.h"

#define READ_ONCE(x) (*(const volatile typeof(x) *)&(x))

#define TOLD_SLOTS 4096

#define SHARED_ARRAY(name, value_type, entries)         \
	struct {                                        \
		__uint(type, BPF_MAP_TYPE_ARRAY);       \
		__uint(map_flags, BPF_F_MMAPABLE);      \
		__uint(max_entries, entries);           \
		__uint(key_size, sizeof(__u32));        \
		__uint(value_size, sizeof(value_type)); \
	} name SEC(".maps")

SHARED_ARRAY(mt_code, struct code_entry, 1);
SHARED_ARRAY(mt_code_index, __u64, 1);
SHARED_ARRAY(mt_latency, struct latency_entry, 1);
SHARED_ARRAY(mt_data, struct data_entry, 1);
SHARED_ARRAY(mt_data_index, __u64, 1);
SHARED_ARRAY(mt_accesses, struct access_entry, 1);
SHARED_ARRAY(mt_counters, struct cpu_counters, 1);
SHARED_ARRAY(mt_recipes, struct recipe, 1);
SHARED_ARRAY(mt_extents, struct extent_list, EXTENT_LISTS);
SHARED_ARRAY(mt_stamps, struct sample_stamps, 1);

/* A bit for each pid: whether it is one of the other targets, or descends from the command. */
SHARED_ARRAY(mt_pids, __u64, 1);

/* Samples that need user space: a struct sample, raw_sample or, with -g, stack_record. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} mt_ring SEC(".maps");

/* struct news. It has a ring of its own, which a flood of samples cannot fill. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 128 << 10);
} mt_news SEC(".maps");

/* The cgroups of this CPU's latest sample. */
struct known_cgroups {
	__u64 set; /* the address of the kernel's css_set */
	__u64 task;
	__u64 expires;
	__u64 key; /* 0 if they are not the target */
};

/* The thread of this CPU's latest sample, as memtrace's pid namespace numbers it. */
struct known_ids {
	__u64 thread;
	__u32 pid;
	__u32 tid;
};

/* Whether anonymous memory can hold variables. */
enum naming {
	NAMING_UNASKED,
	NAMING_ASKED, /* the next faults there find out */
	NAMING_MAY_BE_BSS,
	NAMING_NONE,
};

/* The mapping of this CPU's latest fault. */
struct known_mapping {
	struct extent extent;
	__u64 run_start; /* of the anonymous mappings that it follows, as far as known */
	__u64 image;
	__u32 changes; /* see struct known_space */
	__u8 data_flags;
	__u8 naming;
	__u16 steps_back;
};

/* The address space of this CPU's latest sample. */
struct known_space {
	__u64 image;
	__u32 changes; /* as the kernel counts them */
	__u32 generation;
};

struct latest_fault {
	__u64 image;
	__u32 flushes;
	int thread; /* as the kernel numbers it */
};

/* Where this CPU's latest sample was counted, if that was in the entry for a whole region. */
struct known_entries {
	struct extent region; /* else empty */
	__u64 jiffies;
	__u32 set;
	__u32 resets; /* of that set */
	struct data_key key;
	__u32 data;
};

/* Too large for the BPF stack. The kernel never nests two perf_event programs on one CPU. */
struct scratch {
	struct raw_sample raw;
	struct known_ids ids;
	struct known_space space;
	struct known_mapping mapping;
	__u64 extent;	/* the number of the latest that was found in its list */
	__u64 walker;	/* the shared one that this sample has borrowed */
	__u64 is_major; /* the fault that is being handled */
	struct latest_fault fault;
	struct known_entries entries;
	struct known_cgroups cgroups;
	struct news news;
	struct recipe recipe;
	__u64 proof[RECIPE_PROOF_BYTES / 8];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct scratch));
} mt_scratch SEC(".maps");

/* Its one program is mt_fault. */
struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} mt_fault_jump SEC(".maps");

const volatile struct settings settings = {};
struct control control __attribute__((aligned(64))) = {};
struct kernel_query query = {};
/* Hashes of the news that user space has had. */
__u64 told[TOLD_SLOTS] = {};

static __always_inline void *element(void *map, __u32 index)
{
	return bpf_map_lookup_elem(map, &index);
}

/* The verifier has to see the bound on the very register that is then used. */
static __always_inline __u64 at_most(__u64 value, __u64 limit)
{
	asm volatile("if %0 <= %1 goto 1f\n%0 = %1\n1:" : "+r"(value) : "r"(limit));
	return value;
}

static __always_inline struct task_struct *current_task(void)
{
	return bpf_get_current_task_btf();
}

static __always_inline bool same_words(const void *left, const void *right, int size)
{
	const __u64 *a = left, *b = right;
	__u64 difference = 0;

	for (int i = 0; i < size / 8; i++)
		difference |= a[i] ^ b[i];
	return difference == 0;
}

/* How to send news. Being woken costs a continuous run as much as several samples. */
static __always_inline __u64 news_flags(void)
{
	if (!settings.continuous)
		return BPF_RB_FORCE_WAKEUP;
	if (!READ_ONCE(control.may_wake))
		return BPF_RB_NO_WAKEUP;
	control.may_wake = false;
	return BPF_RB_FORCE_WAKEUP;
}

/* A burst of faults fills a table in less than user space's tick. */
__noinline int ring_bell(void)
{
	struct {
		__u64 id, time;
		__u32 kind, pid;
	} bell = { .kind = NEWS_BELL };

	_Static_assert(sizeof(bell) == NEWS_HEADER_BYTES, "the start of struct news");
	bpf_ringbuf_output(&mt_news, &bell, sizeof(bell), BPF_RB_FORCE_WAKEUP);
	return 0;
}

/* User space polls for samples: a wake-up costs the target an interrupt. */
static __always_inline __u64 ring_flags(__u64 size)
{
	__u64 waiting = bpf_ringbuf_query(&mt_ring, BPF_RB_AVAIL_DATA);
	bool crossing = waiting < settings.ring_wakeup_bytes &&
			waiting + size + BPF_RINGBUF_HDR_SZ >= settings.ring_wakeup_bytes;

	return crossing ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

static __always_inline bool hand_up(void *record, __u64 size)
{
	return bpf_ringbuf_output(&mt_ring, record, size, ring_flags(size)) == 0;
}

static __always_inline bool takes_stacks(void)
{
#ifdef WITH_STACKS
	return settings.stack_capacity;
#else
	return false;
#endif
}
