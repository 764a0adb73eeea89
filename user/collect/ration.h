/* Decides when records of mmap, fork and exit cost too much, and when to try them again. */
#pragma once

#include "base/base.h"

/* Times are in nanoseconds. All zeros sets no limit. */
struct ration {
	double limit;  /* CPU time over time */
	double credit; /* what may be spent at once */
	bool is_withheld;

	/* At the last call, and at the last change or review. */
	u64 time, spent;
	u64 since, forks;
	u64 pause;
};

/* What the run has counted since its start. */
struct record_use {
	u64 time;
	u64 spent; /* on records, by the kernel and by us */
	u64 forks; /* on the whole host, with or without records */
	u64 price; /* of one record */
};

/* Whether there are to be records from now on. */
bool ration__allows(struct ration *ration, const struct record_use *use);
