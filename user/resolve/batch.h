/* Samples on their way into tables that may outgrow every cache. Together, their misses overlap. */
#pragma once

#include "resolve/sites.h"

/* What to keep apart. Memory and time follow the number of rows, so ask for no more than needed. */
struct import_detail {
	enum code_grain code;
	bool processes;
	bool tids;
	bool cpus;
	bool stacks;
	bool latencies;
	bool places; /* variables and regions */
	bool addresses;
	bool branches;
};

struct pending_sample {
	const struct import_detail *detail;
	struct site_query site;
	struct data_row
		data; /* its key counts only if `detail` has places; likewise what follows */
	u64 time;
	u32 priority;
	u32 tid;
	u32 cpu;
};

struct batch {
	struct pending_sample samples[TABLE_BATCH];
	u32 len;
	struct data_row lookups[TABLE_BATCH];
};

/* Adds the samples to their events' rows and reservoirs, and leaves the batch empty. */
void batch__flush(struct batch *batch, struct sites *sites);
