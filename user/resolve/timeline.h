/* What stood at each address of a process, now and in the recent past. */
#pragma once

#include "symbols/binary.h"
#include "tables.h"

enum backing_kind {
	BACKING_NONE, /* unmapped, or not known */
	BACKING_ANONYMOUS,
	BACKING_GENERATED_CODE,
	BACKING_HEAP,
	BACKING_STACK,
	BACKING_SHARED_ANONYMOUS,
	BACKING_FILE,
	BACKING_SHARED_FILE,
	BACKING_MODULE, /* a loaded ELF object, all segments together */
};

struct backing {
	enum backing_kind kind;
	struct binary *file; /* NULL for private anonymous memory */
	u64 bias;	     /* address - file offset; for a module, address - link-time address */
};

struct span {
	struct range range;
	struct backing backing;
	u64 born;      /* it is unknown what was here before, unless a retired span says */
	u64 contested; /* until this time, a retired span may stand for part of it */
	u64 died;
};

struct timeline {
	VEC(struct span) live;	  /* in address order */
	struct span_block *block; /* which holds those; a copy shares it until either changes */
	size_t headroom;	  /* the spans that there is room for before them */
	VEC(struct span) retired;
	bool unsorted; /* the retired ones are otherwise in the order of their deaths */
	u32 replacements;
	u64 cleared; /* when a range was last unmapped */
};

bool backing__equal(const struct backing *a, const struct backing *b);

void timeline__free(struct timeline *timeline);
/* In spans. */
size_t timeline__capacity(const struct timeline *timeline);
/* Starts `timeline` with the present state of another. */
void timeline__copy(struct timeline *timeline, const struct timeline *from);

/* From `time` on, a range is backed by this. */
void timeline__set(struct timeline *timeline, struct range range, struct backing backing, u64 time);
/* From `time` on, a range is not mapped. */
void timeline__clear(struct timeline *timeline, struct range range, u64 time);
/* Drops the past before `time`. */
void timeline__forget(struct timeline *timeline, u64 time);
/* Marks its files as ones that may yet get samples. */
void timeline__want_files(const struct timeline *timeline);

/* The first live span that ends above an address, or NULL. */
const struct span *timeline__next(const struct timeline *timeline, u64 address);
/* The span that held an address during all of `times`. NULL if none did, or several. */
const struct span *timeline__find(struct timeline *timeline, u64 address, struct time_range times);
