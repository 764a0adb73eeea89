/* What the workloads share. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PAGE 4096
#define MIB (1024UL * 1024)
/* Keeps a function whole and under its own name. */
#ifdef __clang__
#define KEEP __attribute__((noinline))
#else
#define KEEP __attribute__((noipa))
#endif

/* Tells the test that set-up is over. */
static inline void say_ready(void)
{
	puts("ready");
	fflush(stdout);
}

/* Waits for a line from the test. */
static inline void wait_for_go(void)
{
	for (char byte = 0; byte != '\n';) {
		if (read(STDIN_FILENO, &byte, 1) != 1)
			exit(1);
	}
}

/* A step of xorshift64: cheap, and it needs no memory. */
static inline uint64_t next_random(uint64_t state)
{
	state ^= state << 13;
	state ^= state >> 7;
	return state ^ state << 17;
}
