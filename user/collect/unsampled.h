/*
 * At a low rate, most short-lived processes never get a sample. Following them, and opening their
 * files, would be most of the work on a host that starts many.
 */
#pragma once

#include "resolve/processes.h"
#include "tables.h"

/* What the search needs to know of a record, and its answer. */
struct life_event {
	u64 time;
	u32 pid;
	u32 parent;
	enum record_kind kind;
	bool is_needless;
};

/*
 * Marks the records of each process that both began and ended among them, with no sample, and with
 * no child that matters. They are in the order of their times.
 */
void unsampled__mark(struct life_event *events, size_t count, const struct sample_stamps *stamps,
		     const struct processes *processes);
