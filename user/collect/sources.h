/* The table of sources: what `-e` can name. */
#pragma once

#include "base/error.h"
#include "collect/options.h"
#include "profile/profile.h"

enum program_id {
	PROGRAM_TIMER,
	PROGRAM_MINOR_FAULT,
	PROGRAM_MAJOR_FAULT,
	PROGRAM_COUNT,
};

/* One perf event, with the BPF program that takes its samples. */
struct trigger {
	u64 software_event;
	enum program_id program;
};

struct source {
	const char *name;
	const char *summary;
	enum event_kind kind;
	size_t trigger_count;
	struct trigger triggers[2];
};

/* Entry `index` of the table, or NULL past its end. */
const struct source *sources__at(size_t index);
/* Adds the sources in a list such as "stall,faults" to a set of them. */
bool sources__parse(const char *list, u32 *sources, struct error *error);
/* Fails, saying why and how to get it, if this machine or this build lacks a source. */
bool source__check(const struct source *source, struct error *error);

/* A source as one run uses it. Exactly one of period and frequency is set. */
struct chosen_source {
	const struct source *source;
	u64 period;
	u64 frequency;
};

struct source_plan {
	struct chosen_source items[4];
	size_t len;
	u64 samples_per_second; /* that the timer gives with every CPU of the target busy */
};

/* Checks the options' sources and rate, as far as that takes no look at the target. */
bool sources__check_options(const struct capture_options *options, struct error *error);
/* Settles on sources and rates, for a target that can keep `cpus` CPUs busy. */
bool sources__plan(const struct capture_options *options, u32 cpus, struct source_plan *plan,
		   struct error *error);
