/* lost_time SECONDS: spins, and prints the nanoseconds that interrupts took from it. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* A shorter gap is the loop itself, and a longer one is another task's turn. */
#define SHORTEST_GAP 500
#define LONGEST_GAP 200000

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

int main(int argc, char **argv)
{
	long last = now(), lost = 0, end = last + 1000000000 * (argc > 1 ? atol(argv[1]) : 1);

	while (last < end) {
		long gap = now() - last;

		if (gap > SHORTEST_GAP && gap < LONGEST_GAP)
			lost += gap;
		last += gap;
	}
	printf("%ld\n", lost);
	return 0;
}
