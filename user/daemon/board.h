/* What the daemon's threads tell each other. No call holds its lock for more than a copy. */
#pragma once

#include "collect/pace.h"
#include "daemon/push.h"
#include "store/archive.h"

/* Counts run from the daemon's start. Times are in nanoseconds, and dates since 1970. */
struct status {
	u64 start_time;
	u64 interval;
	double budget; /* as a share of all CPUs' time, from 0 to 1 */
	double spent;  /* likewise, in the last window, all told */
	struct run_health health;
	u64 own_time; /* CPU time of the daemon and its workers, without queries */

	u64 windows;	  /* committed */
	u64 commit_time;  /* the date of the last commit; 0 before the first */
	u64 commit_clock; /* the same by clock__now(), or else the daemon's start */
	u64 write_failures;
	bool cannot_write;		/* the last try failed */
	u64 lost_windows, lost_samples; /* that never reached the store */
	u64 clock_steps;
	u64 process_storms;
	u64 reloads, failed_reloads;
	struct archive_stats store;
	bool pushes;
	struct push_counts push;
};

struct board;

/* `nudge` makes the sampler look at board__wants_cut(). */
struct board *board__new(void (*nudge)(void *context), void *context);
void board__free(struct board **pointer);

void board__post(struct board *board, const struct status *status);
struct status board__status(struct board *board);

/* A query's process was reaped. Its CPU time is its asker's, and not held against the budget. */
void board__add_query_time(struct board *board, u64 nanoseconds);
u64 board__query_time(struct board *board);

/*
 * Ends the open window soon, and waits until the store has it. Returns the date at which it ended
 * and the next began; 0 if that took over `patience`, it could not be stored, or the board closed.
 */
u64 board__cut(struct board *board, u64 patience);
/* For the sampler: whether somebody waits for the open window to end. */
bool board__wants_cut(struct board *board);
/* For the sampler: it has ended a window. */
void board__window_cut(struct board *board);
/* For the writer: it is done with `count` more windows, of which the last ended then, or 0. */
void board__windows_done(struct board *board, u64 count, u64 end_time);
/* Ends all waits, now and until it is opened again. A new board is open. */
void board__close(struct board *board);
void board__open(struct board *board);
