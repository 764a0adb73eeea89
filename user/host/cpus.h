/* This machine's CPUs and caches. */
#pragma once

#include <sched.h>

#include "base/error.h"
#include "base/vec.h"

/* The kernel's own limit on x86-64. */
#define MAX_CPUS 8192

/* Parses "0-3,8" into rising numbers without repeats. */
bool cpus__parse(const char *list, vec_u32 *cpus);
bool cpus__online(vec_u32 *cpus, struct error *error);
/* Of an online CPU: a number, never 0, that differs once it has been offline in between. */
u64 cpus__life(u32 cpu);
/* The nanoseconds for which the CPUs have not been idle since the boot, summed. 0 if unknown. */
u64 cpus__busy_time(void);
/* How many CPUs a task may run on (0 is memtrace itself), or `fallback`. */
u32 cpus__allowed(u32 tid, u32 fallback);
/* The size of the data cache at a level, as CPU 0 sees it, or 0. */
u64 cpus__cache_bytes(unsigned level);

/* A new string: what /proc/cpuinfo says of the first CPU under a heading. Or NULL. */
char *cpus__describe(const char *heading);
/* Whether this is a virtual machine, whose hypervisor decides what PMU it has. */
bool cpus__are_virtual(void);

/* The CPUs that this thread was allowed before it was pinned. */
struct pinning {
	cpu_set_t before[MAX_CPUS / CPU_SETSIZE];
	bool pinned;
};

/* Keeps this thread on some CPUs, if it may run on any of them. */
struct pinning cpus__pin(const u32 *cpus, size_t count);
void cpus__unpin(const struct pinning *pinning);
