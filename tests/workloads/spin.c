/*
 * spin [-w] MILLISECONDS [THREADS]: each thread updates `cells` in spin() for that much CPU time,
 * or for ever if it is 0. With -w it starts on a line of input.
 */
#include <pthread.h>
#include <time.h>

#include "workload.h"

#define CELLS (2 * MIB)
#define MAX_THREADS 64

static volatile uint64_t cells[CELLS];
static long milliseconds;

KEEP static uint64_t spin(uint64_t state)
{
	for (int i = 0; i < 20000; i++) {
		state = next_random(state);
		cells[state % CELLS] += cells[(state >> 32) % CELLS];
	}
	return state;
}

static long cpu_milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void *work(void *unused)
{
	long end = cpu_milliseconds() + milliseconds;

	for (uint64_t state = 1; !milliseconds || cpu_milliseconds() < end;)
		state = spin(state);
	return unused;
}

int main(int argc, char **argv)
{
	int waits = argc > 1 && strcmp(argv[1], "-w") == 0;
	int thread_count = argc > 2 + waits ? atoi(argv[2 + waits]) : 1;
	pthread_t threads[MAX_THREADS];

	if (argc < 2 + waits || thread_count > MAX_THREADS)
		return 2;
	milliseconds = atol(argv[1 + waits]);
	for (size_t i = 0; i < CELLS; i += PAGE / sizeof(*cells))
		cells[i] = i;
	if (waits) {
		say_ready();
		wait_for_go();
	}
	for (int i = 1; i < thread_count; i++) {
		if (pthread_create(&threads[i], NULL, work, NULL))
			return 1;
	}
	work(NULL);
	for (int i = 1; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
