/* Lets a test decide what memtrace has seen, in place of a sleep. */
#pragma once

#include "workload.h"

/* Returns once memtrace has read all samples so far, and made their rules. stdin is a socket. */
static inline void let_memtrace_catch_up(void)
{
	if (write(STDIN_FILENO, "\n", 1) == 1)
		wait_for_go();
}
