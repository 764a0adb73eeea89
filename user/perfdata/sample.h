/* A sample record of a perf.data. */
#pragma once

#include "base/cursor.h"

#define BRANCH_BYTES 24

enum cpu_mode {
	MODE_USER,
	MODE_KERNEL,
	MODE_ELSEWHERE, /* a guest, the hypervisor, or unknown */
};

/* What the event's sample_type lacks is NO_ID for pid, tid and cpu, and otherwise 0. */
struct recorded_sample {
	u32 event; /* its index in the recording's events */
	enum cpu_mode mode;
	bool exact_ip;
	u32 pid;
	u32 tid;
	u32 cpu;
	u64 ip;
	u64 period;   /* always set, as perf would */
	u64 data_src; /* DATA_SRC_UNKNOWN if it has none */
	u64 address;
	u64 physical_address;
	u64 cgroup;
	u64 weight; /* of a weight struct, the first member */
	u16 instruction_latency;
	struct cursor callchain; /* 64-bit words, innermost first, with perf's context markers */
	struct cursor branches;	 /* see recorded_sample__branch() */
};

struct recorded_branch {
	u64 from;
	u64 to;
	bool mispredicted;
	bool predicted;
	u16 cycles; /* since the record before; 0 if unknown */
};

static inline size_t recorded_sample__branch_count(const struct recorded_sample *sample)
{
	return sample->branches.left / BRANCH_BYTES;
}

/* The newest has the age 0. */
static inline struct recorded_branch recorded_sample__branch(const struct recorded_sample *sample,
							     size_t age)
{
	struct cursor words = sample->branches;
	u64 from, to, flags;

	cursor__take(&words, age * BRANCH_BYTES);
	from = cursor__unsigned(&words, 8);
	to = cursor__unsigned(&words, 8);
	flags = cursor__unsigned(&words, 8);
	return (struct recorded_branch){ from, to, flags & 1, flags & 2, (u16)(flags >> 4) };
}

/* The counts that a sample carries, of its own event or of its whole group. */
struct sample_counts {
	struct cursor members;
	u8 before_id; /* bytes between a member's value and its id */
	u8 after_id;
	bool present;
};

struct attr;
struct raw_record;

/* Parses a record, which the results then point into. Leaves `event` alone. */
bool recorded_sample__parse(struct recorded_sample *sample, struct sample_counts *counts,
			    const struct attr *attr, struct raw_record raw);
/* Takes the next member's count. False after the last. */
bool sample_counts__next(struct sample_counts *counts, u64 *id, u64 *value);
