/* A recording's samples, as the rows of a profile. */
#pragma once

#include "resolve/replay.h"

/* What to keep apart. Memory and time follow the number of rows, so ask for no more than needed. */
struct import_detail {
	bool tids;
	bool cpus;
	bool stacks;
	bool latencies;
	bool places;	       /* variables and regions */
	bool addresses;	       /* of all events */
	bool memory_addresses; /* of those that sample loads and stores */
};

/* Samples on their way into an event's data rows, which may be far larger than any cache. */
struct data_batch {
	struct data_row rows[TABLE_BATCH];
	u32 len;
};

struct import {
	struct profile *profile;
	struct import_detail detail;
	struct replay replay;
	const struct recording_facts *facts;
	const struct search *search;
	const char *kallsyms_path; /* the user's or the recording's own, or NULL */
	struct kallsyms kallsyms;

	struct recent_task *tasks; /* caches, which spare most samples every look-up */
	struct recent_row *rows;
	struct recent_datum *data;
	VEC(struct data_batch) batches; /* by event */
	struct time_range times;
	u64 count;
};

/* One sample as the two rows that it would be added to. */
struct imported_sample {
	const struct recorded_item *item;
	struct space *space;
	const struct event *event;
	struct code_row code;
	struct data_row data;
};

/* `binaries` must have a search. */
void import__init(struct import *import, struct recording *recording, struct profile *profile,
		  struct binaries *binaries, struct import_detail detail);
void import__free(struct import *import);

/* Adds all samples to the profile. */
void import__all(struct import *import);
/* Or else: resolves the next one without adding it. False at the end. */
bool import__next(struct import *import, struct imported_sample *sample);
