/* The loaded BPF programs, and their tables as mapped into our memory. */
#pragma once

#include "allocs.h"
#include "collect/trigger.h"
#include "recipe.h"
#include "stacks.h"
#include "tables.h"

struct program_config {
	struct settings settings;
	u32 ring_bytes;
	bool has_weights;
	bool used[PROGRAM_COUNT];
};

static inline u32 settings__set_count(const struct settings *settings)
{
	return 2U * settings->event_count * settings->shard_count;
}

struct mapped_region {
	void *memory;
	size_t size;
};

typedef void ring_handler(void *context, const void *record, size_t size);

struct programs {
	struct memtrace_bpf *skeleton;
	struct ring_buffer *ring;
	struct ring_buffer *news;
	ring_handler *news_handler;
	void *news_context;
	ring_handler *handler;
	void *handler_context;
	u32 batch_left;
	VEC(struct mapped_region) regions;
	struct program_config config;
	u32 possible_cpus;
	s64 clock_offset; /* the kernel's clock, less ours */

	struct control *control;
	struct code_entry *code;
	u64 *code_index;
	struct latency_entry *latency; /* if config.has_weights */
	struct data_entry *data;
	u64 *data_index;
	struct access_entry *accesses;
	struct block_entry *blocks; /* both if settings.block_capacity */
	u64 *block_index;
	struct stack_block *stacks; /* these three if settings.rule_slots */
	u64 *stack_index;
	struct rule_slot *rules;
	u64 *chains; /* likewise */
	struct cpu_counters *counters;
	struct recipe *recipes;
	struct extent_list *extents;
	u64 *pids;
	struct sample_stamps *stamps; /* if settings.continuous */
	struct lane_kinds *lanes;     /* both if settings.probes_allocator */
	struct alloc_counters *alloc_counters;
};

/* Online or not. 0 if that cannot be told. */
u32 programs__possible_cpus(void);
/* Nothing is pinned, so all of it goes with the process, however that ends. */
bool programs__load(struct programs *programs, const struct program_config *config,
		    struct error *error);
void programs__unload(struct programs *programs);

int programs__fd(const struct programs *programs, enum program_id program);
/* The program for a uprobe, or for the hook on a return. */
int programs__probe_fd(const struct programs *programs, bool on_return);
/* Becomes readable when the ring needs attention before the next poll. */
int programs__ring_fd(const struct programs *programs);
/* Calls `handler` for each sample and allocation that BPF has handed up. */
void programs__consume_ring(struct programs *programs, ring_handler *handler, void *context);
/* Becomes readable as soon as there is news. */
int programs__news_fd(const struct programs *programs);
/* Calls `handler` for each struct news that has been sent by now. */
void programs__consume_news(struct programs *programs, ring_handler *handler, void *context);

/* Switches to the other set of tables. Returns the side that no program touches any more. */
u32 programs__flip(struct programs *programs);
/* Empties one set. */
void programs__reset(struct programs *programs, u32 set);
/* A counter of one event, summed over all CPUs. */
u64 programs__count(const struct programs *programs, u32 event, enum counter counter);
/* Likewise one of the probes on the allocator. */
u64 programs__count_allocs(const struct programs *programs, enum alloc_counter counter);
/* Likewise the target's samples that a timer, or an event for faults, has skipped. */
u64 programs__count_skipped(const struct programs *programs, enum beat_id beat);
/* Those of all events and CPUs. */
struct branch_counts programs__count_branches(const struct programs *programs);
struct program_costs programs__count_costs(const struct programs *programs);
/* Where events are on CPUs: only the samples of such processes count, once there is one. */
void programs__keep_pid(struct programs *programs, u32 pid);
void programs__drop_pid(struct programs *programs, u32 pid);
/* Makes BPF send the news of each cgroup and process again, at its next sample. */
void programs__tell_again(struct programs *programs);
/* The bytes of all maps. */
u64 programs__map_bytes(const struct programs *programs);
/* Sets all counters to zero. No event may be open. */
void programs__clear_counters(struct programs *programs);
/* Copies kernel code, and returns how much of it there was. */
size_t programs__read_kernel(struct programs *programs, u64 address, void *buffer, size_t size);
