/* The rate and the cost of a continuous run. Only the thread that drains may call these. */
#pragma once

#include "collect/collector.h"

/* Since the start. Times are nanoseconds of CPU time, summed over all CPUs. */
struct kernel_cost {
	u64 interrupts;	    /* also those that made no sample, as on an idle CPU */
	u64 interrupt_time; /* their number, times what one was measured to cost */
	u64 program_time;   /* in the BPF programs */
	u64 record_time;    /* what no pace lowers: records of mmap, fork and exit, above all */
};

struct run_health {
	struct kernel_cost cost;
	double frequency;  /* the samples a second on a busy CPU, at this pace; 0 for only faults */
	u64 map_bytes;	   /* of all BPF maps and perf rings */
	u64 mapped_bytes;  /* the part of them that counts in our resident memory */
	u32 online_cpus;   /* of the machine */
	u64 cpu_changes;   /* how often one came or went */
	u64 record_pauses; /* how often the records were turned off */
	u64 missed_processes; /* sampled meanwhile, and gone before their mappings were read */
	bool lacks_records;   /* they are off now */
	u64 processes; /* that have started or called exec; without records, the host's forks */
};

/* The next steps return by this time of clock__now(), until it has passed. 0 is no such time. */
void collector__wake_by(struct collector *collector, u64 time);
/*
 * Samples at `pace` times the rate of the options, from 0 to 1, and returns the pace that it could
 * set. Call it before the first step or right after a cut, so that a window has one period. A
 * continuous run starts at the lowest pace. Paces are about 19% apart, and the next lower is taken.
 */
double collector__set_pace(struct collector *collector, double pace);
/*
 * Turns the kernel's records off while they, and reading them, take more than this CPU time over
 * time. The mappings of sampled processes then come from /proc. With 0, as at first, they stay on.
 */
void collector__limit_records(struct collector *collector, double limit);
/* What a second at pace 1 would cost in the kernel if all CPUs were busy, before any is known. */
u64 collector__estimate_cost(const struct collector *collector);
struct run_health collector__health(const struct collector *collector);
