/*
 * A capture on a thread of its own, which hands over a window at each interval. It shares nothing
 * else, so whatever its reader does or waits for costs no sample.
 */
#pragma once

#include "collect/collector.h"
#include "collect/command.h"
#include "collect/options.h"
#include "pipeline/load.h"
#include "symbols/loan.h"

enum sampler_state {
	SAMPLER_RUNNING,
	SAMPLER_TARGET_ENDED,
	SAMPLER_STOPPED, /* the duration was up, or it was told to */
};

struct delivery {
	VEC(struct profile *) windows; /* from the oldest; an object's `binary` is a loan's id */
	VEC(struct loan) loans;	       /* of the files that their objects are the first to have */
	/* In a continuous run: the loans that no later window needs. */
	vec_u32 ended_loans;
	enum sampler_state state;	      /* after the last of them */
	u64 dropped_windows, dropped_samples; /* for want of room in the backlog */
};

/* Ends windows in place of a fixed interval. All is called on the sampler's thread. */
struct pacer {
	void *context;
	/* As each window begins. `previous` is NULL for the first. */
	void (*begin)(void *context, struct collector *collector, const struct profile *previous);
	/* After each step. */
	bool (*is_due)(void *context, struct collector *collector);
};

struct sampler_schedule {
	u64 first, interval; /* the lengths of the windows, unless there is a pacer */
	u32 backlog;	     /* of more windows than this, the oldest are not kept */
	const struct pacer *pacer;
};

struct live_sampler;

/* Starts sampling, and then the command, if it has a pid. NULL if it cannot. */
struct live_sampler *live_sampler__start(const struct capture_options *options,
					 const struct load_options *load, struct command *command,
					 struct sampler_schedule schedule, struct error *error);
/* Makes the thread take a step now. Any thread may call it. */
void live_sampler__nudge(struct live_sampler *sampler);
/* Returns when the last window is ready. */
void live_sampler__stop(struct live_sampler *sampler);
void live_sampler__free(struct live_sampler **pointer);

/* Readable while there is something to take. */
int live_sampler__fd(const struct live_sampler *sampler);
/* How many descriptors the borrower of its files may hold. */
u32 live_sampler__open_limit(const struct live_sampler *sampler);
/* All since the last call. It does not wait. */
struct delivery live_sampler__take(struct live_sampler *sampler);
/* With the windows and loans that are left in it. */
void delivery__free(struct delivery *delivery);
