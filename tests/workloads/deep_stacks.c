/*
 * deep_stacks same|changing|spin DEPTH BURSTS: prints the nanoseconds that an event below so many
 * frames takes, once a profiler has had time to warm up; then the number of events, and its own
 * nanoseconds of CPU time. It rests after each burst, so that a recorder can keep up.
 *   same      page faults from one loop
 *   changing  page faults, each with other callers than the one before
 *   spin      interrupts, as the median of the gaps in a loop that reads the clock
 */
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "workload.h"

#define PAGES 256L
#define BURST 1024
#define WARM_UP_US 100000
#define REST_US 10000
#define LEAST_GAP_NS 1000

static char *pages;
static long gaps[BURST];
static void (*innermost)(long count);

KEEP static void fault(long count)
{
	static long taken;

	for (long i = 0; i < count; i++, taken++) {
		if (taken % PAGES == 0 && madvise(pages, PAGES * PAGE, MADV_DONTNEED))
			abort();
		((volatile char *)pages)[taken % PAGES * PAGE] = 1;
	}
}

static long nanoseconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

KEEP static void spin(long count)
{
	for (long i = 0, before = nanoseconds(CLOCK_MONOTONIC), now; i < count; before = now) {
		now = nanoseconds(CLOCK_MONOTONIC);
		if (now - before >= LEAST_GAP_NS)
			gaps[i++] = now - before;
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
			innermost(count);                        \
		return locals[0];                                \
	}
#define FOUR(what, a, b, c, d) what(a) what(b) what(c) what(d)
#define EACH(what)             \
	FOUR(what, 0, 1, 2, 3) \
	FOUR(what, 4, 5, 6, 7) FOUR(what, 8, 9, 10, 11) FOUR(what, 12, 13, 14, 15)
#define LISTED(n) step##n,

EACH(STEP)
static step *const steps[16] = { EACH(LISTED) };

static int compare(const void *left, const void *right)
{
	long a = *(const long *)left, b = *(const long *)right;

	return (a > b) - (a < b);
}

/* The nanoseconds of all its events. */
KEEP static long time_burst(long depth, long descents)
{
	long start = nanoseconds(CLOCK_MONOTONIC);

	for (long i = 0; i < descents; i++)
		steps[i % 16](depth, BURST / descents);
	if (innermost == fault)
		return nanoseconds(CLOCK_MONOTONIC) - start;
	qsort(gaps, BURST, sizeof(*gaps), compare);
	return gaps[BURST / 2] * BURST;
}

int main(int argc, char **argv)
{
	long bursts = argc == 4 ? atol(argv[3]) : 0, total = 0;

	pages = mmap(NULL, PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		     0);
	if (bursts < 1 || pages == MAP_FAILED)
		return 2;
	innermost = strcmp(argv[1], "spin") ? fault : spin;
	/* The burst that warms up must have the callers of the others. */
	for (volatile long i = 0; i <= bursts; i++) {
		long time = time_burst(atol(argv[2]), strcmp(argv[1], "changing") ? 1 : BURST);

		total += i ? time : 0;
		usleep(i ? REST_US : WARM_UP_US);
	}
	printf("%ld %ld %ld\n", total / (bursts * BURST), bursts * BURST,
	       nanoseconds(CLOCK_PROCESS_CPUTIME_ID));
	return 0;
}
