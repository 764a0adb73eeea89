/* The cache lines that threads contend for. docs/sharing.md has the rules and their limits. */
#pragma once

#include "analysis/main_caller.h"
#include "hist/view.h"
#include "profile/snoop.h"

#define UNKNOWN_OFFSET UINT8_MAX
/* The percent of CPU time from which a line of the kernel is listed without being asked for. */
#define LEAST_KERNEL_OVERHEAD 5

enum sharing_kind {
	SHARING_UNKNOWN, /* the hardware saw the line move, but only one thread was sampled on it */
	SHARING_FALSE,
	SHARING_TRUE,
};

/* The samples of one thread's instruction at one offset of a line. */
struct line_access {
	struct row row; /* one of its code rows, for the location, op and context; no `data` */
	u64 samples;
	u64 transfers[SNOOP_KINDS];
	struct main_caller caller;
	u64 address;
	u64 place_offset; /* see enum place_kind */
	u32 place;
	u32 pid, tid; /* NO_ID if unknown */
	u8 offset;    /* in the line, or UNKNOWN_OFFSET */
	u8 size;      /* within the line; 0 if unknown */
	bool writes;  /* also true of the load of `x += n` */
};

struct shared_line {
	u64 address; /* in the process of its hottest access */
	enum sharing_kind kind;
	bool mixed;    /* a notable part of its traffic is of the other kind */
	bool inferred; /* from timer samples; else the hardware saw it move (HitM or peer) */
	bool pooled;   /* it has too few samples to tell alone, and goes with lines like it */
	double overhead;
	u64 samples;
	u64 transfers[SNOOP_KINDS];
	u64 window; /* if inferred: the nanoseconds that count as "at nearly the same time" */
	u32 threads, processes;
	const struct line_access *hottest;
	VEC(struct line_access) accesses; /* by offset, then thread */
};

struct sharing {
	const struct profile *profile;
	VEC(struct shared_line) lines; /* by transfers, then by overhead */
	size_t filtered_lines;
	size_t minor_kernel_lines; /* left out; see LEAST_KERNEL_OVERHEAD */
	u64 timer_samples;	   /* with an exact address, that were looked at */
	u64 hardware_samples;	   /* likewise */
	u64 unplaced_transfers;	   /* HitM and peer samples whose line is not known */
	bool has_stacks;
	double kept; /* the share of timer samples that the reservoir holds */
};

/*
 * All samples count as evidence. The view's filters then keep each line, whole, of which they
 * accept an access. Its limits are left to the caller.
 */
struct sharing sharing__find(const struct profile *profile, const struct view *view);
void sharing__free(struct sharing *sharing);

/* "false", "true" or NULL. */
const char *sharing_kind__name(enum sharing_kind kind);
/* Fills a cell as a key would: "variable", "alloc_site", "symbol_iaddr", "op", "srcline". */
void line_access__key(const struct line_access *access, const char *key, struct cell *cell);
/* The same for `typeoff`. The location needs its types: see finder__add_types(). */
void line_access__member(const struct line_access *access, struct cell *cell);
/* Whether a daemon sampled so seldom that a buffer could change hands within a line's window. */
bool sharing__blurs_turns(const struct sharing *sharing, u64 window);
