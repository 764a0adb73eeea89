/* One run of sampling, from loading the programs to the last drain. */
#pragma once

#include "base/error.h"
#include "collect/options.h"
#include "profile/profile.h"
#include "symbols/binaries.h"
#include "symbols/kallsyms.h"

/* What a run fills: the profile, and what is needed to name its addresses afterwards. */
struct collection {
	struct profile *profile;
	struct binaries binaries;
	struct kallsyms kallsyms;
};

struct collector;

void collection__init(struct collection *collection);
void collection__free(struct collection *collection);

/*
 * Starts sampling. A command, whose pid is `command_pid`, is sampled from its exec on. The options
 * must last as long as the collector.
 */
struct collector *collector__start(const struct capture_options *options, u32 command_pid,
				   struct collection *collection, struct error *error);
/*
 * Waits a few milliseconds, or in a continuous run up to a second; less if `wake_fd` becomes
 * readable or the duration is up, and does what is due. False once the run is over.
 */
bool collector__step(struct collector *collector, int wake_fd);
/*
 * Completes the collection's profile and hands it over, while sampling goes on into a new one.
 * Each sample and each loss is in exactly one such window. It waits for nothing, so a new container
 * may still go by its id.
 */
struct profile *collector__cut(struct collector *collector);
/* Stops sampling and completes the profile, or its last window. */
void collector__finish(struct collector *collector);
void collector__free(struct collector **pointer);

/* Whether --allocs works here, and the nanoseconds that it then adds to a call of malloc. */
bool collector__try_allocs(u64 *call_cost, struct error *error);

struct progress {
	const char *target;
	u64 elapsed;
	u64 samples;
	bool target_ended;
};

struct progress collector__progress(const struct collector *collector);
