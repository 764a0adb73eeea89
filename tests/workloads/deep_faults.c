/*
 * deep_faults DEPTH COUNT: takes page faults below so many frames, and prints the nanoseconds that
 * each took once a profiler has had time to warm up.
 */
#include <sys/mman.h>
#include <time.h>

#include "workload.h"

#define PAGES 256L
#define WARM_UP_US 100000

static char *pages;

KEEP static void fault(long count)
{
	for (long i = 0; i < count; i++) {
		if (i % PAGES == 0 && madvise(pages, PAGES * PAGE, MADV_DONTNEED))
			abort();
		((volatile char *)pages)[i % PAGES * PAGE] = 1;
	}
}

/* Sixteen functions take turns, with frames of 48 to 288 bytes. */
typedef int step(long depth, long count);
static step *const steps[16];

#define STEP(n)                                                  \
	KEEP static int step##n(long depth, long count)          \
	{                                                        \
		volatile char locals[16 * ((n) + 2)] = {};       \
                                                                 \
		if (depth > 1)                                   \
			steps[((n) + 1) % 16](depth - 1, count); \
		else                                             \
			fault(count);                            \
		return locals[0];                                \
	}
#define FOUR(what, a, b, c, d) what(a) what(b) what(c) what(d)
#define EACH(what)             \
	FOUR(what, 0, 1, 2, 3) \
	FOUR(what, 4, 5, 6, 7) FOUR(what, 8, 9, 10, 11) FOUR(what, 12, 13, 14, 15)
#define LISTED(n) step##n,

EACH(STEP)
static step *const steps[16] = { EACH(LISTED) };

KEEP static double time_faults(long depth, long count)
{
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	steps[0](depth, count);
	clock_gettime(CLOCK_MONOTONIC, &end);
	return ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
	       (double)count;
}

int main(int argc, char **argv)
{
	double each = 0;

	pages = mmap(NULL, PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		     0);
	if (argc != 3 || pages == MAP_FAILED)
		return 2;
	/* Both rounds must have the same callers. */
	for (volatile int round = 0; round < 2; round++) {
		each = time_faults(atol(argv[1]), round ? atol(argv[2]) : PAGES);
		if (!round)
			usleep(WARM_UP_US);
	}
	printf("%.1f\n", each);
	return 0;
}
