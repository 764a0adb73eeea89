/*
 * sweep FAULTS STORES PAGES THREADS PROCESSES: that many page faults in all, each at one of STORES
 * instructions, on the next of PAGES pages. Each process has its own pages, and its threads divide
 * them. It prints the nanoseconds that it took, and those of CPU time.
 *
 * With two FIFOs after that, one thread waits for a byte from the first before each batch, and
 * then writes one to the second. The nanoseconds are then those of its own turns.
 */
#include <pthread.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

#define SITES 10240
#include "sites.h"

/* Pages are given back in batches, so that a large region takes little memory. */
#define BATCH 1024

static long batch, faults_each, store_count, pages_each;

static int turn_from = -1, turn_to = -1;
static long waited;

static long nanoseconds(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void await_turn(bool gives_one)
{
	long start = nanoseconds(CLOCK_MONOTONIC);
	char byte = 0;

	if (turn_from < 0)
		return;
	require(!gives_one || write(turn_to, &byte, 1) == 1, "write");
	require(read(turn_from, &byte, 1) == 1, "read");
	waited += nanoseconds(CLOCK_MONOTONIC) - start;
}

static void *sweep(void *memory)
{
	uint64_t state = (uintptr_t)memory;

	for (long done = 0, page = 0; done < faults_each; page %= pages_each) {
		char *first = (char *)memory + page * PAGE;
		long count = 0;

		await_turn(done);
		for (; count < batch && page < pages_each && done < faults_each; count++) {
			state = next_random(state);
			store_at(state % store_count, first + count * PAGE);
			page++;
			done++;
		}
		require(madvise(first, count * PAGE, MADV_DONTNEED) == 0, "madvise");
	}
	require(turn_to < 0 || write(turn_to, "", 1) == 1, "write");
	return NULL;
}

static void run_threads(long count)
{
	char *memory = map_fresh(pages_each * count);
	pthread_t threads[count];

	for (long i = 1; i < count; i++)
		require(!pthread_create(&threads[i], NULL, sweep, memory + i * pages_each * PAGE),
			"pthread_create");
	sweep(memory);
	for (long i = 1; i < count; i++)
		pthread_join(threads[i], NULL);
}

static long time_of_children(void)
{
	struct rusage usage;

	getrusage(RUSAGE_CHILDREN, &usage);
	return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000000 +
	       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
}

int main(int argc, char **argv)
{
	long start = nanoseconds(CLOCK_MONOTONIC), threads, processes;

	require(argc == 6 || argc == 8, "usage");
	if (argc == 8) {
		turn_from = open(argv[6], O_RDWR);
		turn_to = open(argv[7], O_RDWR);
	}
	threads = atol(argv[4]);
	processes = atol(argv[5]);
	require(threads > 0 && processes > 0, "usage");
	faults_each = atol(argv[1]) / threads / processes;
	batch = BATCH / threads + 1;
	store_count = atol(argv[2]);
	pages_each = atol(argv[3]) / threads;
	require(store_count > 0 && store_count <= STORES && pages_each > 0, "usage");
	for (long i = 1; i < processes; i++) {
		pid_t child = fork();

		require(child >= 0, "fork");
		if (child == 0) {
			run_threads(threads);
			_exit(0);
		}
	}
	run_threads(threads);
	for (int status; wait(&status) > 0;)
		require(status == 0, "a child");
	printf("%ld %ld\n", nanoseconds(CLOCK_MONOTONIC) - start - waited,
	       nanoseconds(CLOCK_PROCESS_CPUTIME_ID) + time_of_children());
	return 0;
}
