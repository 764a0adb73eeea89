/* The rows of one event. */
#pragma once

#include "profile/periods.h"

#define DEFAULT_DATA_ROW_LIMIT 32768
#define DETAILED_DATA_ROW_LIMIT (1 << 19) /* when a view shows addresses */

/* Adds an empty event, which the profile owns. */
struct event *event__new(struct profile *profile, const char *name, enum event_kind kind);
void event__free(struct event *event);
/* Leaves its settings and its ledger. */
void event__free_rows(struct event *event);

/* Adds samples to a code row and returns its number. Add as many with event__add_data(). */
u32 event__add_code(struct event *event, const struct code_row_key *key,
		    const struct totals *totals);
/*
 * Adds samples to a data row. Past data_row_limit rows, the instructions that have the most get
 * coarser ones; sums and places stay as they were. With stacks, one for each code row is free.
 */
void event__add_data(struct event *event, struct data_row_key key, const struct totals *totals);
/* The same for samples that have no address. */
void event__add_unknown_data(struct event *event, u32 code_row, const struct totals *totals);
/* Merges the data rows of those code rows whose grain has been raised. */
void event__regroup_data(struct event *event);
void event__add_other(struct event *event, struct other_row_key key, const struct totals *totals);
void event__add_block(struct event *event, const struct block_row *block);
/* The latency histogram of a code row, made on first use. */
struct latency *event__latency(struct event *event, u32 code_row);

static inline struct code_row *event__code_row(const struct event *event, u32 id)
{
	return table__at(&event->code_rows, id);
}

/* `faults`, or one of perf's events for all, minor or major page faults. */
bool event__counts_faults(const struct event *event);

static inline bool event__samples_accesses(const struct event *event)
{
	return event->kind != EVENT_COUNTER || event__counts_faults(event);
}

/* Whether its instruction is the one that made the access, and not one some way after it. */
static inline bool code_row__is_exact(const struct event *event, const struct code_row *row)
{
	/* The kernel does not mark a fault's address as exact, but it is. */
	if (event->kind == EVENT_COUNTER)
		return event__counts_faults(event);
	return !(row->key.flags & CODE_INEXACT);
}

/* How long it was sampled. */
static inline u64 event__duration(const struct event *event, const struct profile *profile)
{
	return event->duration ?: profile->info.duration;
}

struct totals event__row_totals(const struct event *event);
struct totals event__other_totals(const struct event *event);
/* Of both. */
struct totals event__all_totals(const struct event *event);
/* The samples of which overhead is a share. */
struct totals event__whole(const struct event *event);
struct totals event__flagged_totals(const struct event *event, enum code_flag flag);
/* What overhead is a share of: latency for hardware samples, else the period. */
u64 event__measure(const struct event *event, const struct totals *totals);
/* In percent, by that measure. */
double event__share(const struct event *event, const struct totals *part,
		    const struct totals *whole);
/* Whether a hardware event waited for a counter for a notable part of the time. */
bool event__lacked_counter(const struct event *event);
u64 event__lost(const struct event *event);
/* Of all its events, other samples included. */
u64 profile__samples(const struct profile *profile);

/* Names for reports and JSON. */
const char *loss__name(enum loss loss);
const char *verdict__name(enum verdict verdict);
const char *grain__name(enum grain grain);

/*
 * The latency at or under which `percent` of the samples fall: exact up to 7, and within 12.5%
 * up to 114,687. False for an empty histogram.
 */
bool latency__percentile(const struct latency *latency, unsigned percent, u64 *value);
/* The middle of a bucket; the inverse of latency__bucket(). */
u64 latency__middle(u32 bucket);
