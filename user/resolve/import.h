/* A recording's samples, as the rows of a profile. */
#pragma once

#include "resolve/batch.h"
#include "resolve/import_blocks.h"

/* The default columns differ between the two. */
struct import_details {
	struct import_detail memory; /* for events that may sample loads and stores */
	struct import_detail other;
};

struct imported_event {
	const struct import_detail *detail;
	u32 flags; /* enum code_flag: those of all its samples */
};

struct import {
	struct profile *profile;
	struct import_details details;
	struct import_detail addressless; /* for an event that has no data side */
	struct replay replay;
	const struct recording_facts *facts;
	const struct search *search;
	const char *kallsyms_path; /* the user's or the recording's own, or NULL */
	struct kallsyms kallsyms;
	bool may_skip_kernel; /* so its symbols are not loaded ahead */

	struct recent_task *tasks; /* caches, which spare most samples every look-up */
	struct sites sites;
	struct recent_datum *data;
	VEC(struct imported_event) events;
	struct batch *batch;
	struct import_blocks blocks;
	struct time_range times;
	u64 count;
};

/* One sample as the two rows that it would be added to. */
struct imported_sample {
	const struct recorded_item *item;
	const struct event *event;
	struct code_row code;
	struct data_row data;
};

/* `binaries` must have a search. */
void import__init(struct import *import, struct recording *recording, struct profile *profile,
		  struct binaries *binaries, struct import_details details);
void import__free(struct import *import);

/* Adds all samples to the profile. */
void import__all(struct import *import);
/* Or else: resolves the next one without adding it. False at the end. */
bool import__next(struct import *import, struct imported_sample *sample);
