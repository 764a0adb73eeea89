/* What the kernel spends on sampling and charges to others, as measured on this machine. */
#pragma once

#include "collect/plan.h"

/* Nanoseconds for one of each, with cold caches, and apart from the BPF programs. */
struct prices {
	u64 interrupt;
	u64 idle_interrupt; /* one that wakes its CPU */
	u64 record;	    /* of a file's mapping, which has a path */
	u64 plain_record;   /* of other memory, or of an exec, fork or exit */
	u64 busy_second; /* at each tick, the kernel tunes hardware events that have a frequency */
	u64 fault;	 /* counting one, and handing it to the program */
};

/* Tries each on the calling thread. It takes some tens of milliseconds. */
struct prices prices__measure(const struct plan *plan, size_t cpus);
