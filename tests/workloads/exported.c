/*
 * exported faults: touch() takes 300 faults for first(), 100 for second() and 50 below recursion.
 * exported spin:   compute() runs for 200 ms at no memory access.
 * exported lock:   two threads, on two CPUs, contend for a spin lock of the C library.
 */
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <time.h>

#include "workload.h"

#define DEEPER_THAN_ANY_LIMIT 2000
/* Keeps a call from becoming a jump. */
#define STAY() __asm__ volatile("")

struct page {
	long header;
	char rest[PAGE - sizeof(long)];
};

pthread_spinlock_t lock __attribute__((aligned(64)));

KEEP void touch(struct page *pages, int count)
{
	for (int i = 0; i < count; i++)
		pages[i].header = i;
}

KEEP void first(struct page *pages)
{
	touch(pages, 300); /* the call in first */
	STAY();
}

static inline __attribute__((always_inline)) void inside(struct page *pages)
{
	touch(pages, 100); /* the call in inside */
	STAY();
}

KEEP void second(struct page *pages)
{
	inside(pages); /* the call in second */
}

KEEP void recurse(struct page *pages, int depth)
{
	if (depth)
		recurse(pages, depth - 1);
	else
		touch(pages, 50);
	STAY();
}

KEEP uint64_t compute(uint64_t state)
{
	for (int i = 0; i < 1000000; i++)
		state = next_random(state);
	return state;
}

KEEP void take_lock(void)
{
	for (int i = 0; i < 100000; i++) {
		pthread_spin_lock(&lock);
		pthread_spin_unlock(&lock);
	}
}

/* On the first or second of the CPUs that it may use. */
static void *contend(void *side)
{
	cpu_set_t allowed, own = {};

	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (long cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &allowed) && seen++ == (long)side)
			CPU_SET(cpu, &own);
	}
	sched_setaffinity(0, sizeof(own), &own);
	while (clock() < CLOCKS_PER_SEC)
		take_lock();
	return NULL;
}

int main(int argc, char **argv)
{
	struct page *pages =
		mmap(NULL, 450 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pthread_t threads[2];

	if (argc != 2)
		return 2;
	madvise(pages, 450 * PAGE, MADV_NOHUGEPAGE);
	if (strcmp(argv[1], "faults") == 0) {
		first(pages);
		second(pages + 300);
		recurse(pages + 400, DEEPER_THAN_ANY_LIMIT);
	} else if (strcmp(argv[1], "spin") == 0) {
		for (uint64_t state = 1; state && clock() < CLOCKS_PER_SEC / 5;)
			state = compute(state);
	} else {
		pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
		for (long side = 0; side < 2; side++)
			pthread_create(&threads[side], NULL, contend, (void *)side);
		for (int side = 0; side < 2; side++)
			pthread_join(threads[side], NULL);
	}
	return 0;
}
