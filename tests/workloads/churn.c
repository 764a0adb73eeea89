/*
 * churn NAME THREADS [COMMAND...]: takes the name, and for each number that it reads takes so many
 * faults in touch() on each of THREADS new threads, works for a while, and prints a line. At a 0
 * it runs COMMAND, or ends.
 */
#include <pthread.h>
#include <sys/prctl.h>

#include "pages.h"

#define MAX_THREADS 8
#define CELLS 4096

/* A new program may bring its own. */
__attribute__((weak)) void work(volatile long *cells, long count)
{
	for (long i = 0; i < 200 * count; i++)
		cells[i * 7919 % count] += i;
}

static void *run(void *faults)
{
	static volatile long cells[CELLS];
	size_t count = *(size_t *)faults;
	char *memory = map_fresh(count);

	map_code(touch);
	for (size_t i = 0; i < count; i++)
		touch(memory + i * PAGE);
	munmap(memory, count * PAGE);
	work(cells, CELLS);
	return NULL;
}

int main(int argc, char **argv)
{
	int count = argc > 2 ? atoi(argv[2]) : 0;
	pthread_t threads[MAX_THREADS];
	size_t faults;

	require(count > 0 && count <= MAX_THREADS && !prctl(PR_SET_NAME, argv[1]), "usage");
	/* What is left of the input is COMMAND's. */
	setbuf(stdin, NULL);
	for (char line[32]; fgets(line, sizeof(line), stdin) && (faults = atol(line));) {
		for (int i = 0; i < count; i++)
			require(!pthread_create(&threads[i], NULL, run, &faults), "pthread_create");
		for (int i = 0; i < count; i++)
			pthread_join(threads[i], NULL);
		say_ready();
	}
	require(argc == 3 || execv(argv[3], argv + 3) == 0, "execv");
	return 0;
}
