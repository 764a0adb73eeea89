/* This machine's CPUs and caches. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* The kernel's own limit on x86-64. */
#define MAX_CPUS 8192

/* Parses "0-3,8" into rising numbers without repeats. */
bool cpus__parse(const char *list, vec_u32 *cpus);
bool cpus__online(vec_u32 *cpus, struct error *error);
/* How many CPUs a task may run on (0 is memtrace itself), or `fallback`. */
u32 cpus__allowed(u32 tid, u32 fallback);
/* The size of the data cache at a level, as CPU 0 sees it, or 0. */
u64 cpus__cache_bytes(unsigned level);
