/*
 * lost_time SECONDS: follows a list that fits a cache, and prints the share of its turns on the CPU
 * that interrupts took.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* A shorter gap is the loop itself, and a longer one is another task's turn. */
#define SHORTEST_GAP 500
#define LONGEST_GAP 200000
#define NODES 2048
#define STEPS 32

static volatile unsigned next[NODES];

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

int main(int argc, char **argv)
{
	long last, end, lost = 0, turns = 0;
	unsigned node = 0;

	for (unsigned i = 0; i < NODES; i++)
		next[i] = (i * 5 + 1) % NODES;
	last = now();
	end = last + 1000000000 * (argc > 1 ? atol(argv[1]) : 1);
	while (last < end) {
		long gap;

		for (int step = 0; step < STEPS; step++)
			node = next[node];
		gap = now() - last;
		if (gap > SHORTEST_GAP && gap < LONGEST_GAP)
			lost += gap;
		if (gap < LONGEST_GAP)
			turns += gap;
		last += gap;
	}
	printf("%f\n", (double)lost / (double)turns);
	return 0;
}
