/* Checks a source against a pointer chase, whose answer is known by construction. */
#pragma once

#include "pipeline/trial.h"

/* Far larger than L2, and than most CPUs' share of L3. */
#define SELF_TEST_BYTES (128 << 20)

struct self_test_result {
	char text[512];	       /* what was measured, and what is wrong with it */
	char perf_events[512]; /* for a hardware source */
};

/* Returns whether the source gave the right answer. */
bool self_test__run(enum source_id source, const struct chain *chain,
		    struct self_test_result *result);
