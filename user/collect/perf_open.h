/* perf_event_open, with what all of memtrace's events have in common. */
#pragma once

#include <linux/perf_event.h>

#include "collect/target.h"

#define ANY_TASK (-1)
#define ANY_CPU (-1)

/* A software event that follows a task as the target demands, or else watches a CPU. */
struct perf_event_attr perf__software_attr(u64 config, const struct target *target, bool per_task);
/* Returns a descriptor, or -1 with errno. */
int perf__open(struct perf_event_attr *attr, int tid, int cpu);
/* Always false: says why an event could not be opened. */
bool perf__explain(int code, struct error *error);
