/*
 * Puts the records of a recording's streams in the order of their times.
 *
 * The data is cut into blocks, and those in memory are merged. A plain file is scanned once for the
 * earliest time in each block, and a block is read again when that time has come. A pipe or zstd
 * stream cannot be read again, so its blocks are held until perf's FINISHED_ROUND records say that
 * nothing earlier will follow.
 */
#pragma once

#include "perfdata/catalog.h"
#include "perfdata/merge.h"
#include "perfdata/stream.h"

/* Past this, the oldest records go out whether or not earlier ones may follow. */
#define MAX_HELD_BYTES (64 << 20)

/* Each round reads every ring once. So what was seen before the last round began is settled. */
struct rounds {
	u64 latest;	  /* of the times so far */
	u64 round_latest; /* the same, when the last round finished */
	u64 settled;	  /* no earlier time is to come */
};

struct input {
	struct stream stream;
	bool owns_fd;
	struct rounds rounds;
};

struct order {
	struct catalog *catalog;
	VEC(struct input) inputs;

	struct input *input; /* the one to read from next; NULL when all have ended */
	u64 blocks_seen;

	VEC(struct listed_block) listed;
	size_t next_listed;
	struct merge merge;
	VEC(struct block_entry) entries; /* of the block that is being added */

	u64 safe_below; /* keys under it can go out without a look at what is not in memory */
	u64 last_key;
	bool overflowed;
	u64 late_records; /* other than samples */
	bool changed;	  /* a file was not the same when it was read again */
};

struct ordered_record {
	struct raw_record raw;
	u32 type;
	struct placement placement;
};

void order__init(struct order *order, struct catalog *catalog);
void order__free(struct order *order);
/* Reads until there is a record to give, or nothing more. It learns of a pipe's events that way. */
void order__start(struct order *order);
/* The next record that makes an item, which lasts until the next call. False at the end. */
bool order__next(struct order *order, struct ordered_record *record);
