/* Gets windows into the store, holds a few while it cannot, and counts those that it loses. */
#pragma once

#include "daemon/board.h"

struct named_window {
	struct profile *profile;
	vec_u8 details;
};

struct keeper {
	struct archive *archive;
	const struct log *log;
	struct status *status;
	VEC(struct named_window) waiting;     /* from the oldest */
	u64 unnoted_windows, unnoted_samples; /* lost since the last commit */
	bool has_chores;
	bool cannot_tend;
};

/* Takes a window, and commits all that wait. False if some still do. */
bool keeper__commit(struct keeper *keeper, struct named_window window);
void keeper__count_lost(struct keeper *keeper, u64 windows, u64 samples, const char *why);
/* One step of rolling up and dropping. `has_chores` says whether more are due. */
void keeper__tend(struct keeper *keeper, const struct retention *retention, u64 date);
/* Tries once more, and gives up on the rest. False if there was any. */
bool keeper__flush(struct keeper *keeper);
