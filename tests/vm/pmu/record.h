/* What a workload writes to the test PMU's device: each record is one sampled operation. */
#pragma once

#include <linux/types.h>

#define RECORD_DEVICE "memtrace-pmu"
#define RECORD_MAX_BRANCHES 32

enum record_op {
	RECORD_LOAD,
	RECORD_STORE,
	RECORD_OTHER, /* no memory access: only IBS samples these */
};

enum record_flag {
	/* The driver leaves this field of the sample as it found it. */
	RECORD_NO_ADDRESS = 1 << 0,
	RECORD_NO_DATA_SRC = 1 << 1,
	RECORD_NO_WEIGHT = 1 << 2,
	/* The sample has late_ip, and is not marked exact. */
	RECORD_INEXACT = 1 << 3,
	/* It goes straight to the ring, as in large PEBS. */
	RECORD_BYPASS = 1 << 4,
	/* The event counts it and nothing sees it, as when the CPU is already inside BPF. */
	RECORD_SKIP = 1 << 5,
	/* It repeats within one tick until the kernel throttles the event. */
	RECORD_BURST = 1 << 6,
	/* The driver leaves the branch stack too as it found it. */
	RECORD_NO_BRANCHES = 1 << 7,
};

struct record_branch {
	__u64 from;
	__u64 to;
	__u64 cycles; /* since the branch before */
};

struct record {
	__u64 ip;
	__u64 late_ip; /* what an inexact sample reports */
	__u64 address;
	__u64 data_src;
	__u32 latency;
	/* The upper members of the weight struct. One that is 0 stays unwritten. */
	__u16 instruction_latency;
	__u16 retire_latency;
	__u32 op;
	__u32 flags;
	/* The branches that were taken before it, oldest first. */
	__u64 branch_count;
	struct record_branch branches[RECORD_MAX_BRANCHES];
};

_Static_assert(sizeof(struct record) == 824, "a record has no padding");
