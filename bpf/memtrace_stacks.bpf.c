/* The same programs with call stacks. A run without them loads none of that code. */
#define WITH_STACKS
#include "memtrace.bpf.c" /* NOLINT(bugprone-suspicious-include) */
