/* What getrusage() and wait4() tell. */
#pragma once

#include <sys/resource.h>

#include "base/units.h"

/* User and system time together, in nanoseconds. */
static inline u64 rusage__cpu_time(const struct rusage *usage)
{
	return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * NS_PER_SECOND +
	       (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * NS_PER_US;
}
