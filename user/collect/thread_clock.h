#pragma once

#include "base/units.h"

/* The CPU time of the calling thread, in nanoseconds. */
static inline u64 clock__thread(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return clock__nanoseconds(now);
}
