/* Branch records: each tells the cycles that the block of code before its branch took. */
#pragma once

#include "aggregate.bpf.h"

/* The kernel's MAX_LBR_ENTRIES. */
#define MAX_BRANCHES 32

/* perf_event_open's struct perf_branch_entry. */
struct branch {
	__u64 from;
	__u64 to;
	__u64 flags : 4, cycles : 16;
};

struct branch_stack {
	struct branch newest_first[MAX_BRANCHES];
};

/* These three exist only in a run that keeps branch records. */
SHARED_ARRAY(mt_blocks, struct block_entry, 1);
SHARED_ARRAY(mt_block_index, __u64, 1);

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct branch_stack));
} mt_branch_stack SEC(".maps");

/* False if the table is full. */
__noinline int add_block(const struct block_key *key, __u32 cycles, __u64 time, __u32 set)
{
	__u32 capacity = settings.block_capacity, hash, vacant, id;
	struct block_entry *entry;
	bool is_new;

	if (!key)
		return false;
	hash = hash__words(key, sizeof(*key));
	id = find(&mt_block_index, &mt_blocks, set, capacity, key, sizeof(*key), hash, &vacant);
	is_new = id == NO_ENTRY;
	if (is_new)
		id = claim(&fill_of(set)->blocks, capacity, DUE_CODE_RATIO);
	entry = id == NO_ENTRY ? NULL : element(&mt_blocks, set * capacity + id);
	if (!entry)
		return false;
	if (is_new) {
		*entry = (struct block_entry){ .key = *key, .times = { time, time } };
		publish(&mt_block_index, vacant, hash, id);
	}
	__sync_fetch_and_add(&entry->records, 1);
	__sync_fetch_and_add(&entry->cycles, cycles);
	entry->times.last = time;
	return true;
}

/* Blocks belong to a context, not to the sampled instruction, which this takes out of the key. */
static __always_inline __u32 owner_for(struct sample *sample, __u32 set)
{
	sample->key.iaddr = 0;
	sample->key.flags = 0;
	sample->key.stack = 0;
	sample->key.data_src = DATA_SRC_UNKNOWN;
	sample->key.verdict = VERDICT_NO_ACCESS;
	return code_entry_for(sample, set,
			      READ_ONCE(fill_of(set)->blocks) < settings.block_capacity / 2);
}

/* Call it last: it spoils the sample's key. */
static __always_inline void add_branches(struct bpf_perf_event_data *ctx, struct sample *sample,
					 struct branch_counts *counts)
{
	struct branch_stack *stack = element(&mt_branch_stack, 0);
	__u32 set = set_for(sample), count;
	struct block_key key = {};
	long bytes;

	/* From Linux 6.1 on, the helper itself checks sample_flags. */
	bytes = stack ? bpf_read_branch_records(ctx, stack, sizeof(*stack), 0) : 0;
	if (bytes <= 0)
		return;
	count = bytes / sizeof(struct branch);
	/* As in perf, the newest record speaks for all. */
	if (!stack->newest_first[0].cycles) {
		counts->untimed += count;
		return;
	}
	key.owner = owner_for(sample, set);
	for (int i = MAX_BRANCHES - 1; i >= 0; i--) {
		const struct branch *branch = &stack->newest_first[i];

		if ((__u32)i >= count)
			continue;
		key.end = branch->from;
		if (!branch->cycles)
			counts->untimed++;
		else if (key.owner != NO_ENTRY &&
			 add_block(&key, branch->cycles, sample->time, set))
			counts->kept++;
		else
			counts->lost++;
		key.start = branch->to;
	}
}
