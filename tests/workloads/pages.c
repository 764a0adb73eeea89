/*
 * pages [-w] COUNT [THREADS]: each thread takes COUNT faults in touch().
 *
 * With -w it starts on a line of input, prints how many faults the kernel charged to the process
 * meanwhile, and ends on another line.
 */
#include <pthread.h>
#include <sys/resource.h>

#include "pages.h"

#define MAX_THREADS 64

static size_t count;

static void *work(void *unused)
{
	touch_fresh(count);
	return unused;
}

static long faults_so_far(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_minflt + usage.ru_majflt;
}

static void run(int thread_count)
{
	pthread_t threads[MAX_THREADS];

	for (int i = 1; i < thread_count; i++)
		require(pthread_create(&threads[i], NULL, work, NULL) == 0, "pthread_create");
	work(NULL);
	for (int i = 1; i < thread_count; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	int waits = argc > 1 && strcmp(argv[1], "-w") == 0;
	int threads = argc > 2 + waits ? atoi(argv[2 + waits]) : 1;
	long before;

	require(argc > 1 + waits && threads <= MAX_THREADS, "usage");
	count = strtoul(argv[1 + waits], NULL, 0);
	if (waits) {
		say_ready();
		wait_for_go();
	}
	before = faults_so_far();
	run(threads);
	if (waits) {
		printf("%ld\n", faults_so_far() - before);
		fflush(stdout);
		wait_for_go();
	}
	return 0;
}
