/* What the kernel spends on sampling and charges to others, as measured on this machine. */
#pragma once

#include "base/base.h"

/* Nanoseconds for one of each, with cold caches, and apart from the BPF programs. */
struct prices {
	u64 interrupt;
	u64 idle_interrupt; /* one that wakes its CPU */
	u64 record;	    /* of an mmap, exec, fork or exit */
	u64 inherited;	    /* an event that a new task gets a copy of */
	u64 fault;	    /* counting one, and handing it to the program */
};

/* Tries each on the calling thread. It takes some tens of milliseconds. */
struct prices prices__measure(void);
