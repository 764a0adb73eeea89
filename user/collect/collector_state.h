/* What the collector's files share. */
#pragma once

#include <poll.h>

#include "base/units.h"
#include "collect/attach.h"
#include "collect/collector.h"
#include "collect/drain.h"
#include "collect/hotplug.h"
#include "collect/layouts.h"
#include "collect/prices.h"
#include "collect/ration.h"
#include "collect/residence.h"
#include "collect/shares.h"

/* Short enough to open the files of a process that lives 50 ms. */
#define TICK (10 * NS_PER_MS)

struct collector {
	struct collection *collection;
	const struct capture_options *options;
	struct target target;
	struct plan plan;
	struct programs programs;
	struct attachment attachment;
	struct resolver resolver;
	struct drain drain;
	struct members members;
	struct tracker *tracker;  /* NULL without --allocs */
	VEC(struct pollfd) waits; /* the caller's descriptor, the BPF rings, the side-band rings */
	size_t first_exit_wait;	  /* and from here on the target's processes */

	struct shares shares;
	size_t lasting_notes; /* how many of the first notes are true of every window */

	u64 started;
	u64 window_start;
	u64 deadline;
	u64 next_drain;
	u64 drain_interval;
	u64 previous_flip;
	u64 stirrings; /* early drains */
	u64 noted_stirrings;
	u64 calm_from;
	bool target_ended;

	/* For a continuous run. */
	struct prices prices;
	struct residence residence;
	struct hotplug hotplug;
	struct layouts layouts;
	struct ration ration;
	u64 reading_time; /* our CPU time for the records */
	u64 forks;	  /* when the ration was last asked */
	u64 record_pauses;
	bool lacked_records; /* in this window */
	u64 noted_misses;
	u64 noted_skips[MAX_EVENTS];
	struct branch_counts noted_branches;
	u64 unseen_interrupts; /* that ran no program */
	u64 busy_at_start;
	u64 wake_by;
	u64 next_look;	/* at the CPUs */
	u64 wakes_paid; /* when the budget for being woken by news is whole again */
};

/* Gives the collection's profile, which is new, its events and the facts of the run. */
void collector__describe(const struct collector *collector);
/* Notes in the collection's profile what the run has had to do without so far. */
void collector__add_notes(struct collector *collector);
/* Turns the records off or on, as their cost demands. */
void collector__ration_records(struct collector *collector);
/* Lists what a step waits for, and in a continuous run measures the rings. */
void collector__list_rings(struct collector *collector);
